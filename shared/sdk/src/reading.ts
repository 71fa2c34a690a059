// The caller's contacts as identifiers, each tied to the contact that it came from.

import type { ReadFile, ReadValues, Session, Why } from "./core.js";
import { invalid, KithError } from "./errors.js";
import type { Scope } from "./scope.js";
import { isFile, type Value, valuesOf } from "./shapes.js";
import type { Book, ContactFile, FileContact, ReadOptions } from "./types.js";

/** The core's own limits, checked here before a file is loaded or a list walked. */
const MAX_FILE_BYTES = 256 * 1024 * 1024;
const MAX_CONTACTS = 1_000_000;
/** Few enough that an engine without a JIT packs and unpacks them within a frame. */
const CONTACTS_A_CALL = 256;

const NOTHING: Why = {
  reason: "no_identifier",
  message: "The contact has no phone number or email address.",
};

export async function readBook(
  session: Session,
  scope: Scope,
  input: unknown,
  options: ReadOptions,
): Promise<Book<unknown>> {
  const reader = new BookReader(session, scope, options);
  if (typeof input === "string" || isFile(input)) {
    await reader.file(input, 0);
    return reader.book;
  }
  if (typeof (input as Partial<Iterable<unknown>> | null)?.[Symbol.iterator] !== "function") {
    throw invalid("contacts must be a list, a file, or a file's text");
  }
  const contacts = Array.from(input as Iterable<unknown>);
  if (contacts.length > MAX_CONTACTS) {
    const message = `there are more than the limit of ${MAX_CONTACTS} contacts`;
    throw new KithError("invalid_input", message, { reason: "too_many_contacts" });
  }
  for (let start = 0; start < contacts.length;) {
    const first = contacts[start];
    const next = contacts.slice(start, start + CONTACTS_A_CALL);
    const fileAt = next.findIndex(isFile);
    const run = fileAt < 0 ? next : next.slice(0, fileAt);
    await (isFile(first) ? reader.file(first, start) : reader.values(run, start));
    start += Math.max(run.length, 1);
  }
  return reader.book;
}

class BookReader {
  readonly book: Book<unknown> = { entries: [], skipped: [], notes: [] };

  constructor(
    private readonly session: Session,
    private readonly scope: Scope,
    private readonly options: ReadOptions,
  ) {}

  async values(contacts: unknown[], start: number): Promise<void> {
    const values = contacts.map(valuesOf);
    const pack = ({ kind, text }: Value): string => `${kind}${text.replace(/\0/g, " ")}\0`;
    const reply = this.session.readValues(values.flat().map(pack).join(""), this.options.region || undefined);
    const parsed = JSON.parse(await this.scope.wait(reply)) as ReadValues;

    let place = 0;
    values.forEach((own, offset) => {
      const contact = contacts[offset];
      const skip = (value: string, why: Why): number =>
        this.book.skipped.push({ contact, value, ...why, index: start + offset, line: undefined });
      const distinct = new Set<string>();
      for (const { text } of own) {
        const [identifiers, why] = parsed[place++] ?? [[], null];
        for (const identifier of identifiers) distinct.add(identifier);
        if (why) skip(text, why);
      }
      if (own.length === 0) skip("", NOTHING);
      for (const identifier of distinct) this.book.entries.push({ contact, identifier });
    });
  }

  async file(file: ContactFile | string, index: number): Promise<void> {
    const { region, columns = [], separator, header } = this.options;
    const options = {
      region: region || undefined,
      columns: [...columns],
      separator,
      header: header?.toString(),
    };
    const content = await this.scope.wait(load(file));
    const reply = await this.scope.wait(this.session.readFile(content, options));
    const [rows, notes] = JSON.parse(reply) as ReadFile;

    const { entries, skipped } = this.book;
    for (const [line, name, identifiers, skips] of rows) {
      const contact: FileContact = { name, line };
      for (const identifier of identifiers) entries.push({ contact, identifier });
      for (const [line, value, why] of skips) skipped.push({ contact, value, ...why, index, line });
      if (identifiers.length + skips.length === 0)
        skipped.push({ contact, value: "", ...NOTHING, index, line });
    }
    this.book.notes.push(...notes);
  }
}

async function load(file: ContactFile | string): Promise<Uint8Array | string> {
  const size = typeof file === "string" ? file.length : "size" in file ? file.size : file.byteLength;
  if (size > MAX_FILE_BYTES) {
    const message = `the file is larger than the limit of ${MAX_FILE_BYTES} bytes`;
    throw new KithError("invalid_input", message, { reason: "too_many_bytes" });
  }
  if (typeof file === "string") return file;
  if (ArrayBuffer.isView(file)) return new Uint8Array(file.buffer, file.byteOffset, file.byteLength);
  try {
    return new Uint8Array("arrayBuffer" in file ? await file.arrayBuffer() : file);
  } catch (cause) {
    throw new KithError("invalid_input", "the file could not be read", { reason: "io", cause });
  }
}
