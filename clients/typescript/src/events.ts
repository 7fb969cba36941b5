// A run's events as one stream, over as many connections as it takes.

import type { DescMessage } from "@bufbuild/protobuf";
import { Code, ConnectError, type StreamResponse } from "@connectrpc/connect";

import type { Event } from "./generated/atende/v1/engine_pb.js";
import type { Attempts } from "./retries.js";

/** Each event comes at most once, and the last has the result. */
export async function reconnecting<I extends DescMessage, O extends DescMessage>(
  attempts: Attempts,
  connect: (timeoutMs: number) => Promise<StreamResponse<I, O>>,
): Promise<StreamResponse<I, O>> {
  let response = await attempts.run(connect);
  const trailer = new Headers();

  async function* events() {
    const delivered = new Set<string>();
    let finished = false;
    for (;;) {
      // After a crash, the server starts the unfinished step again and says so again.
      const repeats = new Set(delivered);
      try {
        for await (const message of response.message) {
          const { type, stepNumber, steps, result } = message as unknown as Event;
          const name = JSON.stringify([type, stepNumber, steps.map((step) => step.stepNumber)]);
          finished = result !== undefined;
          delivered.add(name);
          if (!repeats.has(name)) yield message;
        }
        if (!finished) throw new ConnectError("the stream ended before the run's result", Code.Unavailable);
        response.trailer.forEach((value, name) => trailer.append(name, value));
        return;
      } catch (failure) {
        if (finished && !attempts.signal?.aborted) return;
        await attempts.waitOrThrow(failure);
      }
      response = await attempts.run(connect);
    }
  }

  return { ...response, trailer, message: events() };
}
