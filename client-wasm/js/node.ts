import { Worker } from "node:worker_threads";
import workerSource from "embedded:node-worker";
import WebSocket from "ws";
import { type Client, createClientOn, type Platform } from "../../shared/sdk/src/index.js";
import { embeddedModule } from "./embedded-module.js";
import type { WebClientOptions } from "./options.js";
import { createPool, type Spawn } from "./pool.js";

export * from "../../shared/sdk/src/api.js";

/** Above any frame, so that the core is what refuses one that is too long. */
const MAX_MESSAGE_BYTES = 1024 * 1024;

const spawn: Spawn = (onReply) => {
  // The app's own flags, such as --input-type or a loader, are not for this script.
  const worker = new Worker(workerSource, { eval: true, execArgv: [] });
  worker.on("message", onReply).on("error", (error) => onReply({ crash: String(error) }));
  return {
    post: (request) => worker.postMessage(request),
    hold: (held) => (held ? worker.ref() : worker.unref()),
    terminate: () => void worker.terminate(),
  };
};

const platform: Platform = {
  loadCore: () => createPool(embeddedModule, spawn),
  connect(url) {
    const socket = new WebSocket(url, { perMessageDeflate: false, maxPayload: MAX_MESSAGE_BYTES });
    // A polite close would keep the process alive for 30 s more when the leader has stopped answering.
    const close = socket.close.bind(socket);
    socket.close = (code, reason): void => {
      close(code, reason);
      setTimeout(() => socket.terminate(), 1000).unref();
    };
    return socket;
  },
};

export function createClient(options: WebClientOptions): Promise<Client> {
  return createClientOn(platform, options);
}
