// Each running call has a worker to itself, so that aborting it can stop a computation at once.

import type { Core, Session } from "../../shared/sdk/src/index.js";
import type { Reply, Request } from "./engine.js";
import { sessionOver, valueOf } from "./session.js";

/** Wasm memory never shrinks, so a worker that has read a file this large is not kept. */
const LARGE_FILE_BYTES = 8 * 1024 * 1024;

export interface Thread {
  post(request: Request): void;
  /** Whether it keeps the process alive, where that is a question. */
  hold?(held: boolean): void;
  terminate(): void;
}

export type Spawn = (onReply: (reply: Reply) => void) => Thread;

class Runner {
  readonly thread: Thread;
  private readonly pending: ((reply: Reply) => void)[] = [];
  private crash: Reply | undefined;
  private swollen = false;

  constructor(spawn: Spawn) {
    this.thread = spawn((reply) => {
      if ("crash" in reply) this.crash ??= reply;
      for (const resolve of this.pending.splice(0, this.crash ? Infinity : 1)) resolve(reply);
    });
  }

  get isReusable(): boolean {
    return this.pending.length === 0 && !this.crash && !this.swollen;
  }

  ask(request: Request): Promise<Reply> {
    if (this.crash) return Promise.resolve(this.crash);
    this.swollen ||= request[0] === "readFile" && request[1].length > LARGE_FILE_BYTES;
    return new Promise((resolve) => {
      this.thread.post(request);
      this.pending.push(resolve);
    });
  }
}

export async function createPool(loadModule: () => Promise<WebAssembly.Module>, spawn: Spawn): Promise<Core> {
  const module = loadModule();
  // If no worker starts, nothing else awaits this.
  module.catch(() => undefined);
  let idle: Runner | undefined;
  let closed = false;

  async function hire(): Promise<Runner> {
    let runner: Runner | undefined;
    let reply: Reply;
    try {
      runner = new Runner(spawn);
      reply = await runner.ask(["load", await module]);
    } catch (error) {
      reply = { crash: String(error) };
    }
    if (!("value" in reply)) runner?.thread.terminate();
    valueOf(reply);
    return runner as Runner;
  }

  function release(runner: Runner): void {
    if (closed || idle || !runner.isReusable) return runner.thread.terminate();
    void runner.ask(["reset"]);
    runner.thread.hold?.(false);
    idle = runner;
  }

  release(await hire());
  return {
    async open(): Promise<Session> {
      const spare = idle;
      idle = undefined;
      const runner = spare ?? (await hire());
      runner.thread.hold?.(true);
      return sessionOver(
        (request) => runner.ask(request),
        () => release(runner),
      );
    },
    close(): void {
      closed = true;
      idle?.thread.terminate();
      idle = undefined;
    },
  };
}
