import { lookUp } from "../lookup.js";

console.log(await lookUp(process.argv[2]));
