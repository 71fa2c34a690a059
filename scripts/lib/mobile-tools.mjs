// What building @kith/react-native needs. React Native is large, so mobile-bindings has a lock file of its own.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cache, root } from "./paths.mjs";
import { announce, once, run } from "./run.mjs";
import { requireRust } from "./toolchain.mjs";

export const mobile = join(root, "mobile-bindings");
export const UBRN = "uniffi-bindgen-react-native";

const installMobilePackages = once(() => {
  const lock = readFileSync(join(mobile, "package-lock.json"), "utf8");
  const installed = join(mobile, "node_modules", ".kith-installed");
  if (existsSync(installed) && readFileSync(installed, "utf8") === lock) return;
  announce("Installing React Native and Expo");
  const flags = ["--include=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
  run("npm", ["ci", ...flags], { cwd: mobile });
  writeFileSync(installed, lock);
});

/**
 * Where an npm package of mobile-bindings is installed, and its version.
 * @param {string} name
 * @returns {{ folder: string, version: string }}
 */
export function mobileDependency(name) {
  installMobilePackages();
  const folder = join(mobile, "node_modules", name);
  return { folder, version: JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).version };
}

/** The path of the bindings' generator. Its own launcher would build it again in every checkout. */
export const requireGenerator = once(() => {
  const { folder, version } = mobileDependency(UBRN);
  const prefix = join(cache, `ubrn-${version}`);
  const program = join(prefix, "bin", UBRN);
  if (!existsSync(program)) {
    requireRust();
    announce(`Building ${UBRN} into ${prefix}. This takes a few minutes, once.`);
    const env = { CARGO_PROFILE_DEV_DEBUG: "false", CARGO_INCREMENTAL: "0" };
    const source = join(folder, "crates", "ubrn_cli");
    run("cargo", ["install", "--debug", "--path", source, "--root", prefix], { env });
  }
  return program;
});
