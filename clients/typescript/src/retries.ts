// When a call that is safe to repeat is tried again.

import { setTimeout as sleep } from "node:timers/promises";

import { AtendeError } from "./errors.js";

const FIRST_WAIT_MS = 200;
const LONGEST_WAIT_MS = 5000;
const JITTER_MS = 200;

/** The attempts of one call, which share its timeout. As in Connect, a timeout of 0 means none. */
export class Attempts {
  private readonly deadline: number;
  private retried = 0;
  private lost: AtendeError | undefined;

  constructor(
    private readonly retries: number,
    timeoutMs: number,
    private readonly key: string | undefined,
    readonly signal: AbortSignal | undefined,
  ) {
    this.deadline = timeoutMs > 0 ? performance.now() + timeoutMs : Infinity;
  }

  /** The first reply that `send` gets. It is given the time that is left. */
  async run<T>(send: (timeoutMs: number) => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await send(this.deadline === Infinity ? 0 : Math.max(1, Math.ceil(this.deadline - performance.now())));
      } catch (failure) {
        await this.waitOrThrow(failure);
      }
    }
  }

  /** Returns when it is time for the next attempt. If there is to be none, throws the call's error. */
  async waitOrThrow(failure: unknown): Promise<void> {
    const error = new AtendeError(failure, this.key, this.signal);
    if (error.reason === "unavailable") this.lost = error;
    else if (error.reason !== "rate_limited") throw error;

    const backoffMs = Math.min(FIRST_WAIT_MS * 2 ** this.retried + Math.random() * JITTER_MS, LONGEST_WAIT_MS);
    const waitMs = error.retryAfter ? error.retryAfter * 1000 : backoffMs;
    if (this.retried++ >= this.retries || performance.now() + waitMs >= this.deadline) {
      // A refusal would tell the caller that nothing was done, which an earlier attempt may have made untrue.
      throw this.lost ? Object.assign(this.lost, { retryAfter: error.retryAfter }) : error;
    }
    try {
      await sleep(waitMs, undefined, { signal: this.signal });
    } catch (abort) {
      throw new AtendeError(abort, this.key, this.signal);
    }
  }
}
