import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["{shared/sdk,client-wasm,web-demo}/test/**/*.test.ts"], testTimeout: 60_000 },
});
