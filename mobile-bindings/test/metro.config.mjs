import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const path = (relative) => resolve(fileURLToPath(new URL(relative, import.meta.url)));

export default {
  projectRoot: path(".."),
  reporter: { update: () => undefined },
  transformer: {
    babelTransformerPath: fileURLToPath(import.meta.resolve("@react-native/metro-babel-transformer")),
  },
  resolver: {
    useWatchman: false,
    // The whole of React Native would bring in its renderer, which needs a screen.
    resolveRequest: (context, name, platform) =>
      name === "react-native"
        ? { type: "sourceFile", filePath: path("app/react-native.js") }
        : context.resolveRequest(context, name, platform),
  },
};
