import { parentPort } from "node:worker_threads";
import { createEngine, type Request } from "./engine.js";

const engine = createEngine();
parentPort?.on("message", (request: Request) => parentPort?.postMessage(engine(request)));
