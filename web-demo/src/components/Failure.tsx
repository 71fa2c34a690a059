import { type ErrorCode, KithError } from "@kith/client";
import type { ReactNode } from "react";
import { duration, messageOf } from "../lib/format";
import { isCancelled } from "../lib/useLookup";

const TITLES: Partial<Record<ErrorCode, string>> = {
  aborted: "Cancelled",
  invalid_input: "That could not be read",
  network: "The leader cannot be reached",
  timeout: "The servers took too long",
  busy: "The servers are busy",
  helper_unavailable: "The helper is down",
  quota_exceeded: "The quota is used up",
};

interface Props {
  error: unknown;
  onRetry: (() => void) | undefined;
}

export function Failure({ error, onRetry }: Props): ReactNode {
  const known = error instanceof KithError ? error : undefined;
  const wait = known?.retryAfterSeconds;
  const cancelled = isCancelled(error);
  return (
    <div role="alert" className={cancelled ? "failure calm" : "failure"}>
      <h3>{(known && TITLES[known.code]) ?? "The lookup failed"}</h3>
      <p>
        {cancelled ? "The lookup was stopped before it had an answer." : messageOf(error)}
        {wait !== undefined && ` Try again in ${duration(wait * 1000)}.`}
      </p>
      {onRetry && <button onClick={onRetry}>Try again</button>}
      {known && !cancelled && <code>{known.reason ?? known.code}</code>}
    </div>
  );
}
