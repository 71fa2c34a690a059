// `npm run build` builds @kith/client and the demo page, and `npm run build -- client` the first alone.

import { buildClient } from "./lib/client.mjs";
import { main } from "./lib/run.mjs";
import { installPackages } from "./lib/toolchain.mjs";

await main(async () => {
  installPackages(["client-wasm"]);
  await buildClient();
});
