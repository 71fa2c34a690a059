import { errorFromCore, KithError, type Session } from "../../shared/sdk/src/index.js";
import type { Reply, Request } from "./engine.js";

export function valueOf(reply: Reply): unknown {
  if ("value" in reply) return reply.value;
  if ("failure" in reply) throw errorFromCore(reply.failure);
  throw new KithError("core_failed", `Kith's WebAssembly failed: ${reply.crash}`);
}

/** A session whose every method is a request to an engine. */
export function sessionOver(ask: (request: Request) => Promise<Reply>, free: () => void): Session {
  const call = async <T>(...request: Request): Promise<T> => valueOf(await ask(request)) as T;
  return {
    readValues: (values, region) => call("readValues", values, region),
    readFile: (file, options) => call("readFile", file, options),
    start: (helperKey, state) => call("start", helperKey, state),
    begin: (token) => call("begin", token),
    deliver: (frame) => call("deliver", frame),
    step: () => call("step"),
    finish: () => call("finish"),
    free,
  };
}
