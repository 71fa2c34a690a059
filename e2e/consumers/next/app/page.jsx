import { lookUp } from "../../lookup.js";
import { InBrowser } from "./in-browser.jsx";

export default async function Page({ searchParams }) {
  return (
    <>
      <p id="server">{await lookUp(Object.entries(await searchParams))}</p>
      <InBrowser />
    </>
  );
}
