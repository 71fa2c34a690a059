import { lookUp } from "../../lookup.js";

lookUp(location.search).then((text) => (document.querySelector("output").textContent = text));
