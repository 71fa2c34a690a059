// What a platform provides. The Rust side of `Session`, with the same methods, is the crate in shared/bindings.

import type { Phase, SkipReason } from "./types.js";

export interface Core {
  /** A session for one call. Several may be open at once. */
  open(): Promise<Session>;
  /** Releases what the core keeps between sessions. */
  close(): void;
}

export interface FileOptions {
  region: string | undefined;
  columns: string[];
  separator: string | undefined;
  header: string | undefined;
}

/** A frame to send, a phase that begins, a wait for a frame, or the end of the lookup. */
export type Action = Uint8Array | Exclude<Phase, "reading" | "connecting"> | "receive" | "close";

/** Methods are called one at a time, and reject with `errorFromCore(json)`. Only `free` may interrupt another. */
export interface Session {
  /** Each value starts with `p`, `e` or `a` and ends with a NUL. Gives the JSON of `ReadValues`. */
  readValues(values: string, region: string | undefined): Promise<string>;
  /** Takes bytes in any encoding, or text to be read as UTF-8. Gives the JSON of `ReadFile`. */
  readFile(file: Uint8Array | string, options: FileOptions): Promise<string>;
  /** Gives the number of lookups that it takes to ask about all that was read. */
  start(helperKey: string, state: string | undefined): Promise<number>;
  /** Starts the next lookup, or the same one afresh if it failed. */
  begin(token: string | undefined): Promise<void>;
  deliver(frame: Uint8Array): Promise<void>;
  /** This is where the time goes. */
  step(): Promise<Action>;
  /** Gives the JSON of `Outcome`. */
  finish(): Promise<string>;
  free(): void;
}

export interface Why {
  reason: SkipReason;
  message: string;
}

export type ReadValues = [identifiers: string[], skipped: Why | null][];

export type ReadFile = [
  contacts: [
    line: number,
    name: string,
    identifiers: string[],
    skipped: [line: number, value: string, Why][],
  ][],
  notes: string[],
];

export interface Outcome {
  matches: [identifier: string, payload: number[] | null][];
  joined: string[];
  left: string[];
  unchecked: string[];
  state: string;
  quota: number | null;
  synced: number;
}

/** The part of a WebSocket that browsers, React Native and the `ws` package all have. */
export interface Socket {
  binaryType: string;
  addEventListener(type: "open" | "error" | "close", listener: () => void): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  send(frame: Uint8Array<ArrayBuffer>): void;
  close(): void;
}

export interface Platform {
  /** Called once for each client, after its options have been checked. */
  loadCore(): Promise<Core>;
  connect(url: string): Socket;
}
