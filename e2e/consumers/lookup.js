import { createClient } from "@kith/client";

/** Looks up the email in a query string, at the servers that it names. */
export async function lookUp(query) {
  const { url, helperKey, email } = Object.fromEntries(new URLSearchParams(query));
  try {
    const kith = await createClient({ url, helperKey });
    const { matches } = await kith.discover([{ email }, { email: "nobody@example.org" }]);
    return matches
      .map(({ contact, payload }) => `${contact.email} ${new TextDecoder().decode(payload)}`)
      .join();
  } catch (error) {
    return `${error.code}: ${error.message}`;
  }
}
