const REGISTERED = 2000;

export const email = (index) => `user${index}@example.com`;
export const payloadOf = (index) => [index >> 8, index & 255, 0, 255];

const row = (index) => `,${email(index)},${Buffer.from(payloadOf(index)).toString("hex")}\n`;

/** For `kith demo --users`. */
export const USERS =
  "phone,email,payload\n+12025550142,,c0ffee00\n" +
  Array.from({ length: REGISTERED }, (_, index) => row(index)).join("");

/** Contacts as expo-contacts gives them. Every eighth is registered. */
export const book = (count) =>
  Array.from({ length: count }, (_, index) => ({
    id: `${index}`,
    fullName: `Person ${index}`,
    phones: [],
    emails: [{ id: "0", label: "home", address: email(index % 8 === 0 ? index : REGISTERED + index) }],
  }));
