// A platform whose core sends one frame a lookup and waits for one, and whose leader is the test.

import { createClientOn, errorFromCore } from "../src/index.js";

export const settings = { url: "wss://leader.example/", helperKey: "ab".repeat(32) };
export const OK = new Uint8Array([1]);

/** A frame that makes the core fail. */
export function refusal(code, retryAfterSeconds = null) {
  return new TextEncoder().encode(JSON.stringify({ code, message: code, reason: null, retryAfterSeconds }));
}

class TestSocket extends EventTarget {
  closed = false;

  constructor(private readonly leader) {
    super();
    if (leader.connect) queueMicrotask(() => leader.connect(this));
    else queueMicrotask(() => this.emit("open"));
  }

  emit(type, data?) {
    this.dispatchEvent(Object.assign(new Event(type), { data }));
  }

  reply(frame) {
    this.emit("message", frame.slice().buffer);
  }

  send() {
    this.leader.answer?.(this);
  }

  close() {
    this.closed = true;
  }
}

/** The nth connection is served by the nth of `leaders`, or by the last. */
export async function scripted(leaders, options = {}, lookups = 1) {
  const log = { sockets: [], connectedAt: [], tokens: [], freed: 0 };
  const open = async () => {
    let actions, delivered;
    return {
      readValues: async (values) => JSON.stringify(values.match(/[^\0]+/g).map((v) => [[v.slice(1)], null])),
      start: async () => lookups,
      async begin(token) {
        log.tokens.push(token);
        [actions, delivered] = [["handshake", new Uint8Array(5), "matching", "receive"], undefined];
      },
      deliver: async (frame) => void (delivered = frame),
      async step() {
        if (delivered?.length > 1) throw errorFromCore(new TextDecoder().decode(delivered));
        return actions.shift() ?? "close";
      },
      finish: async () =>
        JSON.stringify({
          matches: [["a", [7]]],
          joined: [],
          left: [],
          unchecked: ["b"],
          state: "s",
          quota: 9,
        }),
      free: () => log.freed++,
    };
  };
  const platform = {
    loadCore: async () => ({ open, close: () => undefined }),
    connect() {
      log.connectedAt.push(Date.now());
      log.sockets.push(new TestSocket(leaders[log.sockets.length] ?? leaders.at(-1)));
      return log.sockets.at(-1);
    },
  };
  return { client: await createClientOn(platform, { ...settings, ...options }), log };
}

export const answers = (frame) => ({
  answer(socket) {
    socket.reply(frame);
    socket.emit("close");
  },
});
export const unreachable = { connect: (socket) => socket.emit("error") };
export const silent = {};
