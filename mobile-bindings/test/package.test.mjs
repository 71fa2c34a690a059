// As much of an app's native build as runs without Gradle or Xcode.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { mobile } from "../../scripts/lib/mobile-tools.mjs";

const call = (program, args, cwd = mobile) => execFileSync(program, args, { cwd, encoding: "utf8" });
const text = (...path) => readFileSync(join(...path), "utf8");
const dependency = (path) => join(mobile, "node_modules", path);
const manifest = JSON.parse(text(mobile, "package.json"));

test("the packed package has what the native builds read, and no tests or example", () => {
  const [{ files }] = JSON.parse(call("npm", ["pack", "--dry-run", "--json"]));
  const packed = files.map((file) => file.path);
  const native = ["android", "ios", "cpp"]
    .flatMap((folder) =>
      readdirSync(join(mobile, folder), { recursive: true }).map((path) => join(folder, path)),
    )
    .filter((path) => statSync(join(mobile, path)).isFile());
  const built = [manifest.main, manifest.types].map((path) => join(path));
  const others = [
    "Kith.podspec",
    "js/NativeKith.ts",
    "cpp/runtime/UniffiCallInvoker.h",
    "cpp/runtime/LICENSE",
  ];
  expect(packed).toEqual(expect.arrayContaining([...native, ...built, ...others]));
  expect(packed.filter((path) => /^(test|example|src)\//.test(path))).toEqual([]);
});

test("the bundle imports nothing but React Native", () => {
  expect(text(mobile, manifest.main).match(/^import .*|\brequire\(.*/gm)).toEqual([
    'import { TurboModuleRegistry } from "react-native";',
  ]);
});

test.each([
  ["android", { packageImportPath: "import com.kith.KithPackage;", libraryName: "KithSpec" }],
  ["ios", { podspecPath: join(mobile, "Kith.podspec") }],
])("Expo's autolinking finds the module for %s", (platform, expected) => {
  const args = ["react-native-config", "--json", "--platform", platform];
  const config = JSON.parse(call(dependency(".bin/expo-modules-autolinking"), args, join(mobile, "example")));
  expect(config.dependencies[manifest.name].platforms[platform]).toMatchObject(expected);
});

test("React Native's codegen declares what the Kotlin and Objective-C implement", () => {
  const folder = mkdtempSync(join(tmpdir(), "kith-codegen-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const { name, jsSrcsDir, android } = manifest.codegenConfig;
  const schema = join(folder, "schema.json");
  call("node", [
    dependency("@react-native/codegen/lib/cli/combine/combine-js-to-schema-cli.js"),
    schema,
    jsSrcsDir,
  ]);
  for (const platform of ["android", "ios"]) {
    const flags = ["-p", platform, "-s", schema, "-o", folder, "-n", name, "-j", android.javaPackageName];
    call("node", [dependency("react-native/scripts/generate-specs-cli.js"), ...flags]);
  }

  expect(text(folder, "java/com/kith/NativeKithSpec.java")).toContain("abstract boolean installRustCrate()");
  expect(text(mobile, "android/src/main/java/com/kith/KithModule.kt")).toContain(
    "NativeKithSpec(reactContext)",
  );
  expect(text(folder, name, `${name}.h`)).toContain("@protocol NativeKithSpec");
  expect(text(mobile, "ios/Kith.h")).toMatch(new RegExp(`#import "${name}.h"[^]*<NativeKithSpec>`));
});
