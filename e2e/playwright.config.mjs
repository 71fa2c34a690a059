import { defineConfig } from "@playwright/test";

const launchOptions = { executablePath: process.env.KITH_CHROMIUM, args: ["--disable-quic"] };

export default defineConfig({
  testDir: "tests",
  workers: 2,
  timeout: 180_000,
  expect: { timeout: 60_000 },
  forbidOnly: true,
  reporter: "list",
  use: { launchOptions, locale: "en-US", screenshot: "only-on-failure" },
});
