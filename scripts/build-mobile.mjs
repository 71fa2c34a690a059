// `npm run build:mobile` builds @kith/react-native, with the libraries for Android and, on macOS, for iOS.
// Arguments choose among them: `android`, `ios`, or one of Android's ABIs. `generate` rewrites the generated code.

import { cpSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { rustFor } from "./lib/arm.mjs";
import { mobile } from "./lib/mobile-tools.mjs";
import { buildStaticLibrary, bundlePackage, updateGeneratedCode } from "./lib/mobile.mjs";
import { target } from "./lib/paths.mjs";
import { announce, Failure, main, run } from "./lib/run.mjs";
import { installPackages } from "./lib/toolchain.mjs";

const ANDROID = {
  "arm64-v8a": "aarch64-linux-android",
  "armeabi-v7a": "armv7-linux-androideabi",
  x86_64: "x86_64-linux-android",
  x86: "i686-linux-android",
};
const IOS_DEVICE = "aarch64-apple-ios";
const IOS_SIMULATORS = ["aarch64-apple-ios-sim", "x86_64-apple-ios"];

/** @param {string} triple */
function library(triple) {
  announce(`Building the core for ${triple}`);
  return buildStaticLibrary(triple, "release", rustFor([triple]));
}

function buildIos() {
  if (process.platform !== "darwin") throw new Failure("The iOS framework needs macOS with Xcode.");
  const simulators = join(target, "mobile", "libkith_mobile.a");
  mkdirSync(join(target, "mobile"), { recursive: true });
  run("lipo", ["-create", ...IOS_SIMULATORS.map(library), "-output", simulators]);
  const libraries = [library(IOS_DEVICE), simulators].flatMap((file) => ["-library", file]);
  const framework = join(mobile, "ios", "KithCore.xcframework");
  rmSync(framework, { recursive: true, force: true });
  run("xcodebuild", ["-create-xcframework", ...libraries, "-output", framework]);
}

await main(async () => {
  const everything = process.platform === "darwin" ? ["android", "ios"] : ["android"];
  const wanted = process.argv.length > 2 ? process.argv.slice(2) : everything;
  const choices = ["generate", "android", "ios", ...Object.keys(ANDROID)];
  const unknown = wanted.find((name) => !choices.includes(name));
  if (unknown) throw new Failure(`There is no "${unknown}" to build. Choose from: ${choices.join(", ")}.`);

  installPackages();
  if (wanted.includes("generate")) updateGeneratedCode();
  await bundlePackage();
  for (const [abi, triple] of Object.entries(ANDROID)) {
    if (!wanted.includes("android") && !wanted.includes(abi)) continue;
    cpSync(library(triple), join(mobile, "android", "libs", abi, "libkith_mobile.a"));
  }
  if (wanted.includes("ios")) buildIos();
});
