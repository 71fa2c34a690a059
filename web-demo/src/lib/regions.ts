/** Codes that `Intl` names but that have no numbering plan of their own. */
const NOT_DIALLED = "AQ BV CP CQ DG EA EU EZ GS HM IC PN QO TF UM UN XA XB ZZ".split(" ");

export interface Region {
  code: string;
  name: string;
}

export function listRegions(): Region[] {
  const names = new Intl.DisplayNames("en", { type: "region", fallback: "none" });
  const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
  const isCurrent = (code: string): boolean => Intl.getCanonicalLocales(`en-${code}`)[0] === `en-${code}`;
  return letters
    .flatMap((first) => letters.map((second) => first + second))
    .map((code) => ({ code, name: names.of(code) ?? "" }))
    .filter(({ code, name }) => name && isCurrent(code) && !NOT_DIALLED.includes(code))
    .sort((a, b) => a.name.localeCompare(b.name));
}

/** The region that the browser's language suggests, or none. */
export function guessRegion(regions: Region[]): string {
  const code = /-([A-Z]{2})\b/.exec(navigator.language)?.[1];
  return regions.find((region) => region.code === code)?.code ?? "";
}
