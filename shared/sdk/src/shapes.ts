// The phone numbers and emails in the objects of the Contact Picker, expo-contacts and react-native-contacts.

import type { ContactFile } from "./types.js";

/** Phone, email or any, as the core spells them. */
export type Kind = "p" | "e" | "a";

export interface Value {
  kind: Kind;
  text: string;
}

const FIELDS: [kind: Kind, lists: string[], members: string[]][] = [
  ["p", ["tel", "phone", "phones", "phoneNumber", "phoneNumbers"], ["number", "digits"]],
  ["e", ["email", "emails", "emailAddress", "emailAddresses"], ["address", "email"]],
  ["a", ["identifiers"], []],
];

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

/** Goes by shape, because `instanceof` fails across frames and test sandboxes. */
export function isFile(value: unknown): value is ContactFile {
  return isObject(value) && (typeof value.arrayBuffer === "function" || typeof value.byteLength === "number");
}

export function valuesOf(contact: unknown): Value[] {
  const values: Value[] = [];
  const add = (kind: Kind, value: unknown): void => {
    const text = typeof value === "string" || typeof value === "number" ? String(value) : "";
    if (text.trim() !== "") values.push({ kind, text });
  };
  if (!isObject(contact)) {
    add("a", contact);
    return values;
  }
  for (const [kind, lists, members] of FIELDS) {
    for (const list of lists) {
      const field = contact[list];
      if (field === undefined) continue;
      for (const item of Array.isArray(field) ? (field as unknown[]) : [field]) {
        add(kind, isObject(item) ? members.map((member) => item[member]).find(Boolean) : item);
      }
    }
  }
  return values;
}
