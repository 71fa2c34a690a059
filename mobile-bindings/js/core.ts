// The native core as the SDK's `Core`. Each session has a Rust thread, and nothing is kept between sessions.

import { type Core, errorFromCore, KithError, type Session } from "../../shared/sdk/src/index.js";
import bindings, { type Reply, Reply_Tags, Request, Worker } from "./generated/kith_mobile.js";
import turboModule from "./NativeKith.js";

let installed = false;

function failed(why: string, cause?: unknown): KithError {
  return new KithError("core_failed", `Kith's native core failed: ${why}`, { cause });
}

function install(): void {
  if (!turboModule) {
    throw failed("it is not in this app. Rebuild the app after installing Kith; Expo Go cannot run it");
  }
  try {
    turboModule.installRustCrate();
    bindings.initialize();
  } catch (cause) {
    throw failed("it does not match this JavaScript. Rebuild the app after updating Kith", cause);
  }
  installed = true;
}

function valueOf(reply: Reply): unknown {
  if (reply.tag === Reply_Tags.Failure) throw errorFromCore(reply.inner[0]);
  if (reply.tag === Reply_Tags.Crash) throw failed(reply.inner[0]);
  return reply.tag === Reply_Tags.Done ? undefined : reply.inner[0];
}

function openSession(): Session {
  const worker = Worker.spawn();
  const call = async <T>(request: Request): Promise<T> => valueOf(await worker.ask(request)) as T;
  return {
    readValues: (values, region) => call(new Request.ReadValues({ values, region })),
    readFile(content, options) {
      const file = typeof content === "string" ? new TextEncoder().encode(content) : content;
      return call(new Request.ReadFile({ file, ...options }));
    },
    start: (helperKey, state) => call(new Request.Start({ helperKey, state })),
    begin: (token) => call(new Request.Begin({ token })),
    deliver: (frame) => call(new Request.Deliver({ frame })),
    step: () => call(new Request.Step()),
    finish: () => call(new Request.Finish()),
    // Hermes cannot see what a session holds, so its collector would come far too late.
    free: () => worker.uniffiDestroy(),
  };
}

export async function loadCore(): Promise<Core> {
  if (!installed) install();
  return { open: async () => openSession(), close: () => undefined };
}
