// React Native's code generator reads this file, so it is published as source.

import { type TurboModule, TurboModuleRegistry } from "react-native";

export interface Spec extends TurboModule {
  installRustCrate(): boolean;
  cleanupRustCrate(): boolean;
}

export default TurboModuleRegistry.get<Spec>("Kith");
