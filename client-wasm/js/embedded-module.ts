// Server bundlers and test runners move files about, so outside the browser the wasm travels inside the script.

import base64 from "embedded:kith.wasm";

let compiled: Promise<WebAssembly.Module> | undefined;

export function embeddedModule(): Promise<WebAssembly.Module> {
  return (compiled ??= WebAssembly.compile(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))));
}
