import { KithError } from "./errors.js";

// Every platform has these, though the language does not.
declare function setTimeout(callback: () => void, milliseconds: number): unknown;
declare function clearTimeout(timer: unknown): void;

/** The waits of one call, all of which end as soon as it is aborted. */
export class Scope {
  private readonly waiting = new Set<(error: KithError) => void>();
  private error: KithError | undefined;

  abort(message: string): void {
    this.error ??= new KithError("aborted", message);
    for (const reject of this.waiting) reject(this.error);
  }

  check(): void {
    if (this.error) throw this.error;
  }

  wait<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.error) reject(this.error);
      this.waiting.add(reject);
      void work.then(resolve, reject).then(() => this.waiting.delete(reject));
    });
  }

  /** Like `wait`, but gives up after a time. `what` names the work in the error. */
  async within<T>(milliseconds: number, what: string, work: Promise<T>): Promise<T> {
    let timer: unknown;
    const limited = new Promise<T>((resolve, reject) => {
      const expire = (): void => reject(new KithError("timeout", `waited ${milliseconds} ms for ${what}`));
      // Timers fire at once past 2^31 - 1.
      timer = setTimeout(expire, Math.min(milliseconds, 0x7fffffff));
      work.then(resolve, reject);
    });
    try {
      return await this.wait(limited);
    } finally {
      clearTimeout(timer);
    }
  }

  async sleep(milliseconds: number): Promise<void> {
    let timer: unknown;
    try {
      await this.wait(new Promise<void>((resolve) => (timer = setTimeout(resolve, milliseconds))));
    } finally {
      clearTimeout(timer);
    }
  }
}
