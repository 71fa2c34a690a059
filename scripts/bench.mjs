import { buildKith, buildPage } from "./lib/demo.mjs";
import { requireChromium } from "./lib/programs.mjs";
import { main, run } from "./lib/run.mjs";
import { installPackages } from "./lib/toolchain.mjs";

await main(async () => {
  installPackages();
  requireChromium();
  await buildPage();
  buildKith();
  run(process.execPath, ["e2e/bench/run.mjs"]);
});
