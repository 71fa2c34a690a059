// Builds @kith/client and the demo page.

import { buildPage } from "./lib/demo.mjs";
import { main } from "./lib/run.mjs";
import { installPackages } from "./lib/toolchain.mjs";

await main(async () => {
  installPackages(["client-wasm", "web-demo"]);
  await buildPage();
});
