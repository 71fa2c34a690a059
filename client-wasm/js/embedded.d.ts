// scripts/lib/client.mjs puts these into the bundles that import them.

declare module "embedded:kith.wasm" {
  const base64: string;
  export default base64;
}

declare module "embedded:node-worker" {
  const source: string;
  export default source;
}
