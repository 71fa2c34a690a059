// Installs all that `npm test` needs. Its steps would do the same one by one.

import { armEnvironment } from "./lib/arm.mjs";
import { requireHostTools } from "./lib/hermes.mjs";
import { requireGenerator } from "./lib/mobile-tools.mjs";
import { isLinuxPc } from "./lib/paths.mjs";
import { requireArmEmulator, requireChromium, requireDatabases } from "./lib/programs.mjs";
import { main } from "./lib/run.mjs";
import { installPackages, wasmEnvironment } from "./lib/toolchain.mjs";

await main(() => {
  installPackages();
  wasmEnvironment();
  requireDatabases();
  requireChromium();
  if (!isLinuxPc) return;
  requireArmEmulator();
  armEnvironment();
  requireGenerator();
  requireHostTools();
});
