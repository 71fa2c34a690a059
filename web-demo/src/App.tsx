import { type ReactNode, useEffect, useRef, useState } from "react";
import { BookCard } from "./components/BookCard";
import { Cost } from "./components/Cost";
import { Failure } from "./components/Failure";
import { People } from "./components/People";
import { RegisterCard } from "./components/RegisterCard";
import { Servers } from "./components/Servers";
import { Steps } from "./components/Steps";
import { Welcome } from "./components/Welcome";
import { messageOf, plural } from "./lib/format";
import { guessRegion, listRegions } from "./lib/regions";
import { changeDirectory, connect } from "./lib/service";
import { type Book, type Settings, useLookup } from "./lib/useLookup";
import logo from "./logo.svg";

const regions = listRegions();
/** A change can take two seconds to reach both servers. */
const RECHECK_DELAYS_MS = [300, 800, 1500];

export function App(): ReactNode {
  const [settings, setSettings] = useState<Settings>({ region: guessRegion(regions) });
  const [notice, setNotice] = useState({ text: "", isError: false });
  const [isChanging, setChanging] = useState(false);
  const lookup = useLookup();
  const { book, progress, finished, error } = lookup;

  // On a phone the results are below the form, out of sight.
  const results = useRef<HTMLElement>(null);
  useEffect(() => {
    const top = results.current?.getBoundingClientRect().top ?? 0;
    if ((book || error) && (top < 0 || top > innerHeight / 2)) results.current?.scrollIntoView();
  }, [book, error]);

  async function trySample(): Promise<void> {
    const response = await fetch("/sample-book.vcf").catch(() => undefined);
    if (!response?.ok) return lookup.fail(new Error("the sample book could not be loaded"));
    setSettings({ region: "US" });
    await lookup.run({ label: "the sample book", contacts: [await response.blob()] }, { region: "US" });
  }

  /** Registers or removes someone, and checks the book until the change shows. */
  async function change(values: string[], registered: boolean, payload = ""): Promise<void> {
    setChanging(true);
    try {
      const { kith } = await connect();
      const { entries, skipped } = await kith.read(values, { region: settings.region });
      if (skipped[0]) throw new Error(skipped[0].message);
      const ids = entries.map((entry) => entry.identifier);
      for (const id of ids) await changeDirectory(id, registered, payload);
      setNotice({ text: `${registered ? "Registered" : "Unregistered"} ${ids.join(", ")}.`, isError: false });

      const missing = ids.filter((id) => !finished?.result.entries.some((entry) => entry.identifier === id));
      const { label, contacts }: Book = finished?.book ?? { label: "your entry", contacts: [] };
      const next = { label, contacts: [...contacts, ...missing] };
      for (const delay of RECHECK_DELAYS_MS) {
        await new Promise((resolve) => setTimeout(resolve, delay));
        const matches = (await lookup.run(next, settings, finished))?.result.matches;
        if (!matches || ids.every((id) => matches.some((m) => m.identifier === id) === registered)) break;
      }
    } catch (failure) {
      setNotice({ text: messageOf(failure), isError: true });
    } finally {
      setChanging(false);
    }
  }

  const again = book && (() => void lookup.run(book, settings, finished));
  const isBusy = isChanging || progress !== undefined;
  return (
    <div className="page">
      <header>
        <p className="brand">
          <img src={logo} alt="" width="32" height="32" /> Kith <span>private contact discovery</span>
        </p>
        <h1>
          Find your friends. <em>Show no one your address book.</em>
        </h1>
      </header>

      <main>
        <BookCard
          regions={regions}
          settings={settings}
          isLocked={isChanging}
          onSettings={setSettings}
          onBook={(chosen) => void lookup.run(chosen, settings)}
          onSample={() => void trySample()}
          onError={lookup.fail}
        />
        <section ref={results} className="card results" aria-labelledby="results-title">
          <h2 id="results-title" className="unseen">
            Results
          </h2>
          <p role="status" className="unseen">
            {progress ? "Looking up" : finished && plural(finished.result.matches.length, "match", "matches")}
          </p>
          {progress && (
            <Steps progress={progress} isCompact={finished !== undefined} onCancel={lookup.cancel} />
          )}
          {error !== undefined && <Failure error={error} onRetry={again} />}
          {finished && (
            <People
              finished={finished}
              isBusy={isBusy}
              onAgain={again}
              onChange={(ids, registered) => void change(ids, registered)}
            />
          )}
          {!progress && !finished && error === undefined && <Welcome />}
        </section>
        <RegisterCard notice={notice} isBusy={isBusy} onChange={(...args) => void change(...args)} />
        {finished && finished.frames.length > 0 && (
          <>
            <Cost finished={finished} />
            <Servers key={finished.frames[0]?.join()} finished={finished} />
          </>
        )}
      </main>

      <footer>
        Both servers run on this machine, and the people in the sample are made up. In production a second
        organisation runs the helper: contacts stay private as long as the two do not pool what they see.
      </footer>
    </div>
  );
}
