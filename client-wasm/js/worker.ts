import { createEngine, type Request } from "./engine.js";

const engine = createEngine();
self.onmessage = (event: MessageEvent<Request>) => self.postMessage(engine(event.data));
