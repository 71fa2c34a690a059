import { createClient } from "@kith/client";

export async function load(settings) {
  const kith = await createClient(settings);
  return async (contacts) => (await kith.discover(contacts)).matches.map((match) => match.contact);
}
