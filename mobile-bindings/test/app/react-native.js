import * as TurboModuleRegistry from "react-native/Libraries/TurboModule/TurboModuleRegistry";

export { TurboModuleRegistry };
