// An app that runs what test/hermes.mjs asks for. Its WebSocket and AbortController are React Native's own.
/* global host */

import { tell } from "./native-modules";
import events from "react-native/Libraries/EventEmitter/RCTDeviceEventEmitter";
import WebSocket from "react-native/Libraries/WebSocket/WebSocket";
import * as scenarios from "./scenarios";

globalThis.WebSocket = WebSocket;

const plain = (value) =>
  JSON.parse(
    JSON.stringify(value ?? null, (_, item) => (item instanceof Uint8Array ? Array.from(item) : item)),
  );

host.onLine = (line) => {
  const { event, scenario, id, body } = JSON.parse(line);
  if (event) return events.emit(event, body);
  scenarios[scenario](body).then(
    (value) => tell({ type: "result", id, value: plain(value) }),
    (error) => tell({ type: "result", id, error: { ...error, message: error.message, stack: error.stack } }),
  );
};
