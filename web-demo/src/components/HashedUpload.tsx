import type { Result } from "@kith/client";
import { type ReactNode, useEffect, useState } from "react";
import { count, plural } from "../lib/format";
import { GUESSED_DIGITS, reverse, sha256 } from "../lib/hashing";
import type { BookContact } from "../lib/people";

const SHOWN = 4;

interface Row {
  hash: string;
  /** For a phone number, the part that the guessing starts from. */
  prefix: string | undefined;
  found?: string;
}

export function HashedUpload({ result }: { result: Result<BookContact> }): ReactNode {
  const [rows, setRows] = useState<Row[]>([]);
  const [isStarted, setStarted] = useState(false);

  useEffect(() => {
    const all = [...new Set(result.entries.map((entry) => entry.identifier))];
    const phones = all.filter((identifier) => identifier.startsWith("+"));
    const hashed = (phones.length > 0 ? phones : all).slice(0, SHOWN).map(async (identifier) => ({
      hash: await sha256(identifier),
      prefix: phones.length > 0 ? identifier.slice(0, -GUESSED_DIGITS) : undefined,
    }));
    // A page served over plain http from another machine has no SHA-256, and shows the text alone.
    Promise.all(hashed).then(setRows, () => setRows([]));
  }, [result]);

  async function reverseAll(): Promise<void> {
    setStarted(true);
    for (const { hash, prefix = "" } of rows) {
      const { number, guesses } = await reverse(hash, prefix);
      const found = `${number} after ${plural(guesses, "guess", "guesses")}`;
      setRows((old) => old.map((row) => (row.hash === hash ? { ...row, found } : row)));
    }
  }

  return (
    <article className="card server hashed" aria-label="A hashed upload">
      <h3>
        A hashed upload <span className="verdict">Learns them all</span>
      </h3>
      <ul>
        {rows.map(({ hash, found }) => (
          <li key={hash}>
            <code>{hash}</code>
            {found && <strong>{found}</strong>}
          </li>
        ))}
      </ul>
      <p>
        It would have sent {count(result.stats.identifiers)} hashes like these. A server can hash every phone
        number, and every email that it knows, and so read the book, friends who never signed up included.
      </p>
      {rows[0]?.prefix && (
        <>
          <p className="hint">
            Try it: this page guesses the last {GUESSED_DIGITS} digits. A server guesses all.
          </p>
          <button disabled={isStarted} onClick={() => void reverseAll()}>
            Reverse these hashes
          </button>
        </>
      )}
    </article>
  );
}
