// Cargo's runner for test binaries built for the browser. They cannot print, so a failure is a trap, whose
// stack names the test.

import { readFileSync } from "node:fs";

Error.stackTraceLimit = 100;
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2] ?? ""));
const main = /** @type {(argc: number, argv: number) => number} */ (instance.exports.main);
process.exitCode = main(0, 0);
