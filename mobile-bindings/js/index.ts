import {
  type Client,
  type ClientOptions,
  createClientOn,
  type Platform,
} from "../../shared/sdk/src/index.js";
import { loadCore } from "./core.js";

export * from "../../shared/sdk/src/api.js";

const platform: Platform = { loadCore, connect: (url) => new WebSocket(url) };

/** Loads the native core. Nothing is sent to the leader until `discover`. */
export function createClient(options: ClientOptions): Promise<Client> {
  return createClientOn(platform, options);
}
