// Builds mobile-bindings/test/host: the Hermes that React Native ships for x86-64 Android, made to run on Linux.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { mobile, mobileDependency, UBRN } from "./mobile-tools.mjs";
import { cache, target } from "./paths.mjs";
import { aptInstall, canUseApt, requirePrograms } from "./programs.mjs";
import { announce, Failure, output, run } from "./run.mjs";

const LLVM = "/usr/lib/llvm-19";
const sources = join(mobile, "test", "host");

/** @param {string} text */
const words = (text) => text.trim().split(/\s+/);

/**
 * Makes a folder in the cache, unless there is one from the same inputs.
 * @param {string} name
 * @param {(string | Buffer)[]} inputs
 * @param {(folder: string) => void} make
 */
function cached(name, inputs, make) {
  const hash = inputs.reduce((sum, input) => sum.update(input), createHash("sha256"));
  const folder = join(cache, "hermes", `${name}-${hash.digest("hex").slice(0, 12)}`);
  if (!existsSync(folder)) {
    announce(`Preparing ${folder}`);
    const unfinished = `${folder}.${process.pid}`;
    mkdirSync(unfinished, { recursive: true });
    try {
      make(unfinished);
      renameSync(unfinished, folder);
    } finally {
      rmSync(unfinished, { recursive: true, force: true });
    }
  }
  return folder;
}

/** The x86-64 libraries and the headers of the Hermes that the installed React Native uses. */
function fetchHermes() {
  const version = mobileDependency("hermes-compiler").version;
  const artifacts = [
    `com.facebook.hermes:hermes-android:${version}:aar:release`,
    "com.facebook.fbjni:fbjni:0.7.0:aar",
  ];
  return cached("android", artifacts, (cwd) => {
    requirePrograms({ name: "maven", programs: ["mvn", "unzip"], debian: ["maven", "unzip"] });
    for (const artifact of artifacts) {
      run("mvn", ["-q", "-B", "dependency:copy", `-Dartifact=${artifact}`, "-DoutputDirectory=."], { cwd });
    }
    for (const archive of readdirSync(cwd).filter((name) => name.endsWith(".aar"))) {
      run("unzip", ["-q", "-o", archive, "jni/x86_64/*", "prefab/modules/*/include/*"], { cwd });
      rmSync(join(cwd, archive));
    }
  });
}

function requireClang() {
  const debian = ["clang-19", "libc++-19-dev", "libunwind-19-dev"];
  const parts = ["bin/clang++", "include/c++/v1/__config_site", "lib/libunwind.a"];
  if (parts.every((part) => existsSync(join(LLVM, part)))) return;
  if (!canUseApt()) throw new Failure(`The Hermes test host needs: sudo apt-get install ${debian.join(" ")}`);
  aptInstall(debian);
}

/** Installs the compiler, and returns the folder of Android's libraries. */
export function requireHostTools() {
  requireClang();
  return fetchHermes();
}

/**
 * Assembly for a function `name` that jumps to `destination`.
 * @param {string} name
 * @param {string} destination
 */
const jump = (name, destination) =>
  `.globl ${name}\n.type ${name},@function\n${name}: jmp ${destination}@PLT\n`;

/**
 * Stands in for the system libraries of Android that the libraries in `cwd` import.
 * @param {string} cwd
 */
function buildSystemLibraries(cwd) {
  const listing = output("nm", words("-D -u -j libhermesvm.so libc++_shared.so"), { cwd });
  if (!listing) throw new Failure("`nm` could not list the imports of Hermes. It comes with binutils.");
  const bionic = readFileSync(join(sources, "bionic.c"), "utf8");
  const forward = (/** @type {string} */ symbol) => {
    if (symbol.includes("8facebook3jni")) {
      return jump(symbol, /ThreadScope[CD][12]Ev/.test(symbol) ? "nothing" : "without_java");
    }
    const [name = "", version] = symbol.split("@");
    if (!version || bionic.includes(`,${symbol}`)) return "";
    const destination = bionic.includes(`bionic_${name}(`) ? `bionic_${name}` : name;
    return `${jump(`forward_${name}`, destination)}.symver forward_${name},${symbol}\n`;
  };
  const assembly = [...new Set(words(listing))].map(forward).join("");
  writeFileSync(join(cwd, "forward.s"), `.text\n${assembly}.section .note.GNU-stack,"",@progbits\n`);
  writeFileSync(join(cwd, "versions.map"), "LIBC {}; LIBC_N {}; LIBC_O {};");

  /** @param {string} name @param {string[]} inputs */
  const link = (name, inputs) =>
    run(
      "cc",
      [...words(`-shared -fPIC -O1 -Wl,--version-script=versions.map,-soname,${name} -o ${name}`), ...inputs],
      { cwd },
    );
  link("libc.so", ["forward.s", join(sources, "bionic.c"), "-lm"]);
  for (const name of ["libm.so", "libdl.so", "liblog.so", "libfbjni.so"]) link(name, ["-xc", "/dev/null"]);
}

/** Builds the host, which loads the debug or release core from LD_LIBRARY_PATH, and returns its path. */
export function buildHost() {
  const android = requireHostTools();
  const reactNative = mobileDependency("react-native");
  const ubrn = mobileDependency(UBRN);
  const common = join(reactNative.folder, "ReactCommon");
  const glue = join(mobile, "cpp");
  const programs = [
    join(sources, "main.cpp"),
    join(glue, "react-native-kith.cpp"),
    join(glue, "generated", "kith_mobile.cpp"),
  ];
  const files = [
    ...programs,
    join(sources, "event_loop.h"),
    join(sources, "bionic.c"),
    new URL(import.meta.url),
  ];
  const inputs = [android, reactNative.version, ubrn.version, ...files.map((file) => readFileSync(file))];

  const folder = cached("host", inputs, (cwd) => {
    const shipped = ["libhermesvm.so", "libc++_shared.so"];
    run("cp", [...shipped.map((name) => join(android, "jni", "x86_64", name)), cwd]);
    buildSystemLibraries(cwd);

    // C++ shares objects with Hermes, so it must use the NDK's namespace and its copy of libc++.
    const headers = join(LLVM, "include", "c++", "v1");
    const site = readFileSync(join(headers, "__config_site"), "utf8");
    writeFileSync(join(cwd, "__config_site"), site.replace("ABI_NAMESPACE __1", "ABI_NAMESPACE __ndk1"));
    const includes = [
      ...[common, join(common, "jsi"), join(common, "callinvoker")],
      ...[join(android, "prefab/modules/hermesvm/include"), join(ubrn.folder, "cpp", "includes"), glue],
    ];
    /** @param {string[]} args */
    const compile = (...args) =>
      run(
        join(LLVM, "bin", "clang++"),
        [
          ...words("-std=c++20 -fPIC -O1 -nostdinc++ -isystem ."),
          ...[headers, ...includes].flatMap((include) => ["-isystem", include]),
          ...args,
          ...["-nostdlib++", "./libc++_shared.so", join(LLVM, "lib", "libunwind.a")],
          "-Wl,--exclude-libs,libunwind.a,--allow-shlib-undefined,--disable-new-dtags,-rpath,$ORIGIN",
        ],
        { cwd },
      );
    compile(join(common, "jsi", "jsi", "jsi.cpp"), ...words("-shared -Wl,-soname,libjsi.so -o libjsi.so"));
    compile(
      ...programs,
      `-L${join(target, "debug")}`,
      ...words("-lkith_mobile libhermesvm.so libjsi.so -o host"),
    );
  });
  return join(folder, "host");
}
