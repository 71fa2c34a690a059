import { type ReactNode, useState } from "react";

interface Props {
  notice: { text: string; isError: boolean };
  isBusy: boolean;
  onChange(values: string[], registered: boolean, payload: string): void;
}

export function RegisterCard({ notice, isBusy, onChange }: Props): ReactNode {
  const [id, setId] = useState("");
  const [handle, setHandle] = useState("");
  const isDisabled = isBusy || id.trim() === "";
  return (
    <form
      className="card register"
      aria-labelledby="register-title"
      onSubmit={(event) => {
        event.preventDefault();
        onChange([id], true, handle.trim());
      }}
    >
      <h2 id="register-title">Sign someone up</h2>
      <p className="hint">
        Play the service: this entry goes to its admin API, and then shows in the results.
      </p>
      <div className="pair">
        <label>
          Phone or email
          <input value={id} placeholder="+44 7700 900123" onChange={({ target }) => setId(target.value)} />
        </label>
        <label>
          Handle
          <input value={handle} placeholder="Optional" onChange={({ target }) => setHandle(target.value)} />
        </label>
      </div>
      <div className="pair">
        <button disabled={isDisabled}>Register</button>
        <button type="button" disabled={isDisabled} onClick={() => onChange([id], false, "")}>
          Unregister
        </button>
      </div>
      <p role="status" className={notice.isError ? "notice bad" : "notice"}>
        {notice.text}
      </p>
    </form>
  );
}
