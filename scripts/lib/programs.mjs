// The servers, browser and emulator that tests start. Each is on this process's PATH once its function returns.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { cache } from "./paths.mjs";
import { announce, Failure, once, output, pathWith, run, which } from "./run.mjs";
import { condaInstall } from "./toolchain.mjs";

export const canUseApt = () => process.getuid?.() === 0 && which("apt-get") !== undefined;
const updateApt = once(() => run("apt-get", ["update", "-qq"]));

/** @param {string[]} packages */
export function aptInstall(packages) {
  announce(`Installing ${packages.join(", ")} with apt`);
  updateApt();
  run("apt-get", ["install", "-qq", "--yes", "--no-install-recommends", ...packages], {
    env: { DEBIAN_FRONTEND: "noninteractive" },
  });
}

/**
 * Finds or installs `programs`: with apt for root, else from conda-forge.
 * @param {object} need
 * @param {string} need.name Its folder in the cache.
 * @param {string[]} need.programs
 * @param {string[]} need.debian
 * @param {string[]} [need.conda]
 * @param {() => string[]} [need.folders] Where else the programs may be.
 */
export function requirePrograms({ name, programs, debian, conda, folders = () => [] }) {
  const find = () =>
    [pathWith(), ...[...folders(), join(cache, name, "bin")].map((folder) => pathWith(folder))].find((path) =>
      programs.every((program) => which(program, path)),
    );
  if (!find()) {
    if (canUseApt()) aptInstall(debian);
    else if (conda && which("micromamba")) condaInstall(name, conda);
  }
  const path = find();
  if (!path) {
    throw new Failure(
      `The tests need ${programs.join(" and ")} on PATH. On Debian or Ubuntu: ` +
        `sudo apt-get install ${debian.join(" ")}${conda ? ". Or install micromamba, and try again." : ""}`,
    );
  }
  process.env.PATH = path;
}

export function requireDatabases() {
  const versions = "/usr/lib/postgresql";
  requirePrograms({
    name: "postgresql",
    programs: ["initdb", "pg_ctl", "postgres"],
    debian: ["postgresql"],
    conda: ["postgresql"],
    folders: () => (existsSync(versions) ? readdirSync(versions).map((v) => join(versions, v, "bin")) : []),
  });
  requirePrograms({
    name: "redis",
    programs: ["redis-server"],
    debian: ["redis-server"],
    conda: ["redis-server"],
  });
}

/** What links and runs ARM test binaries on another processor. */
export function requireArmEmulator() {
  requirePrograms({
    name: "arm",
    programs: ["qemu-aarch64", "aarch64-linux-gnu-gcc"],
    debian: ["qemu-user", "gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"],
  });
}

/** Sets KITH_CHROMIUM to the system's Chromium, or else installs Playwright's own. */
export const requireChromium = once(() => {
  const find = () =>
    ["chromium", "chromium-browser", "google-chrome"]
      .map((name) => which(name))
      .find((file) => file && output(file, ["--version"]));
  if (process.env.KITH_CHROMIUM) return;
  if (!find() && canUseApt()) aptInstall(["chromium"]);
  const browser = find();
  if (browser) process.env.KITH_CHROMIUM = browser;
  else run("playwright", ["install", "chromium"]);
});
