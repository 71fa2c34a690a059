// Installs all that `npm test` needs. Its steps would do the same one by one.

import { requireArmEmulator, requireChromium, requireDatabases } from "./lib/programs.mjs";
import { main } from "./lib/run.mjs";
import { installPackages, wasmEnvironment } from "./lib/toolchain.mjs";

await main(() => {
  installPackages();
  wasmEnvironment();
  requireDatabases();
  requireChromium();
  if (process.platform === "linux" && process.arch === "x64") requireArmEmulator();
});
