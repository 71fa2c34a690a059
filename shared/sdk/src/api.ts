// What every platform's package exports beside its own `createClient`.

export { type ErrorCode, KithError } from "./errors.js";
export type * from "./types.js";
