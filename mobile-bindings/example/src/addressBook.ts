import { Contact, ContactField, type PartialContactDetails, requestPermissionsAsync } from "expo-contacts";

const FIELDS = [ContactField.FULL_NAME, ContactField.PHONES, ContactField.EMAILS] as const;
/** Each page is converted on JavaScript's thread, so a whole large book at once would freeze the screen. */
const PAGE = 200;

export type Person = PartialContactDetails<typeof FIELDS>;

/** From iOS 18, a person may share only some contacts. */
export type Access = "all" | "limited" | "none";

export async function requestAccess(): Promise<Access> {
  const { granted, accessPrivileges } = await requestPermissionsAsync();
  return granted ? (accessPrivileges ?? "all") : "none";
}

export async function shareMoreContacts(): Promise<void> {
  await Contact.presentAccessPicker();
}

export async function readAddressBook(signal: AbortSignal): Promise<Person[]> {
  const people: Person[] = [];
  while (!signal.aborted) {
    const page = await Contact.getAllDetails(FIELDS, { limit: PAGE, offset: people.length });
    people.push(...page);
    if (page.length < PAGE) break;
  }
  return people;
}
