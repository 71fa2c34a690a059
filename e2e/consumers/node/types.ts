import { type Client, createClient, type ErrorCode, KithError } from "@kith/client";
import { createClient as createFake } from "@kith/client/testing";

interface PhoneContact {
  recordID: string;
  phoneNumbers: { label: string; number: string }[];
  emailAddresses: { label: string; email: string }[];
}

export const clients: Client[] = [await createClient({ url: "", helperKey: "" }), await createFake()];

export async function friends(kith: Client, contacts: PhoneContact[], file: Uint8Array): Promise<string[]> {
  const own = await kith.discover(contacts, { region: "DE" });
  const typed = await kith.discover(["ada@example.org"], { state: own.state });
  const [fromFile, pasted] = [await kith.discover(file), await kith.discover("ada@example.org")];
  // @ts-expect-error An object with no phone or email field is not a contact.
  await kith.discover([{ mobile: "030 901820" }]);
  return [
    ...own.matches.map((match) => match.contact.recordID),
    ...typed.matches.map((match) => match.contact),
    ...[...fromFile.matches, ...pasted.matches].map((match) => match.contact.name),
  ];
}

export const codeOf = (error: unknown): ErrorCode | false => error instanceof KithError && error.code;
