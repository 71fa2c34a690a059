// The wasm core behind one function, which a worker serves and the fake calls directly.

import type { FileOptions, Session } from "../../shared/sdk/src/index.js";
import * as wasm from "../generated/kith.js";

type Method = Exclude<keyof Session, "free">;

export type Request =
  | { [M in Method]: [method: M, ...Parameters<Session[M]>] }[Method]
  | [method: "load", module: WebAssembly.Module]
  | [method: "reset"];

/** A failure is the core's JSON. After a crash the instance cannot be used again. */
export type Reply = { value: unknown } | { failure: string } | { crash: string };

export function createEngine(): (request: Request) => Reply {
  let session: wasm.Session | undefined;

  function readFile(file: Uint8Array | string, { region, columns, separator, header }: FileOptions): unknown {
    const bytes = typeof file === "string" ? new TextEncoder().encode(file) : file;
    return current().readFile(bytes, region, columns, separator, header);
  }

  const current = (): wasm.Session => (session ??= new wasm.Session());

  function perform(request: Request): unknown {
    switch (request[0]) {
      case "load":
        return void wasm.initSync({ module: request[1] });
      case "reset":
        session?.free();
        return (session = undefined);
      case "readValues":
        return current().readValues(request[1], request[2]);
      case "readFile":
        return readFile(request[1], request[2]);
      case "start":
        return current().start(request[1], request[2]);
      case "begin":
        return current().begin(request[1]);
      case "deliver":
        return current().deliver(request[1]);
      case "step":
        return current().step();
      case "finish":
        return current().finish();
    }
  }

  return (request) => {
    try {
      return { value: perform(request) };
    } catch (thrown) {
      return typeof thrown === "string" ? { failure: thrown } : { crash: String(thrown) };
    }
  };
}
