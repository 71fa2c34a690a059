// `npm test` runs every step, and `npm test -- clippy unit` the named ones.

import { testOnArm } from "./lib/arm.mjs";
import { buildClient } from "./lib/client.mjs";
import { buildKith, buildPage } from "./lib/demo.mjs";
import { checkExample, checkPhoneLibraries, testOnHermes } from "./lib/mobile.mjs";
import { isLinuxPc } from "./lib/paths.mjs";
import { requireChromium, requireDatabases } from "./lib/programs.mjs";
import { announce, Failure, main, run } from "./lib/run.mjs";
import { installPackages, requireRust, WASM_TARGET, wasmEnvironment } from "./lib/toolchain.mjs";

/**
 * Each step sets up and builds what it needs, so that it also runs alone.
 * @type {Record<string, () => unknown>}
 */
const steps = {
  rustfmt: () => run("cargo", ["fmt", "--all", "--check"]),
  clippy: () => run("cargo", ["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]),
  rust() {
    requireDatabases();
    run("cargo", ["test", "--workspace"]);
  },
  /** The fixed answers that `rust` checks natively, compiled as for the browser. */
  vectors() {
    const env = {
      ...wasmEnvironment(),
      CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER: "node ../../scripts/run-wasm-test.mjs",
    };
    const target = ["--target", WASM_TARGET, "--profile", "wasm"];
    run("cargo", ["test", "--package", "kith-discovery", "--test", "vectors", ...target], { env });
  },
  prettier: () => run("prettier", ["--check", "--log-level", "warn", "."]),
  eslint: () => run("eslint", ["--max-warnings", "0", "."]),
  async tsc() {
    await buildClient();
    for (const project of ["scripts", "shared/sdk", "web-demo"]) run("tsc", ["--project", project]);
  },
  async unit() {
    await buildClient();
    run("vitest", ["run"]);
  },
  async e2e() {
    requireChromium();
    await buildPage();
    buildKith();
    run("playwright", ["test", "--config", "e2e"]);
  },
  ...(isLinuxPc && {
    arm: testOnArm,
    phones: checkPhoneLibraries,
    hermes: testOnHermes,
    example: checkExample,
  }),
};

await main(async () => {
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(steps);
  const unknown = names.find((name) => !Object.hasOwn(steps, name));
  if (unknown) throw new Failure(`There is no step "${unknown}". Steps: ${Object.keys(steps).join(", ")}.`);
  requireRust();
  installPackages();

  const report = [];
  for (const name of names) {
    announce(name);
    const started = Date.now();
    let verdict = "ok";
    try {
      await steps[name]?.();
    } catch (error) {
      console.error(error instanceof Failure ? error.message : error);
      verdict = "FAILED";
      process.exitCode = 1;
    }
    report.push(`${name.padEnd(12)}${verdict.padEnd(8)}${Math.round((Date.now() - started) / 1000)} s`);
  }
  announce(`Summary\n${report.join("\n")}`);
});
