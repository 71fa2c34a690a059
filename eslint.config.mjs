import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["**/{target,dist,generated,test-results,playwright-report}/"]),
  js.configs.recommended,
  typescript.configs.strict,
  { files: ["**/*.tsx"], extends: [hooks.configs.flat.recommended] },
  { files: ["**/*.{js,jsx,mjs,cjs}"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
);
