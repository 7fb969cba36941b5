// Connect's generated client, with streams that a `break` ends.

import type { DescService } from "@bufbuild/protobuf";
import { type CallOptions, type Client, createClient as connectClient, type Transport } from "@connectrpc/connect";

type Stream = (request: unknown, options?: CallOptions) => AsyncIterable<unknown>;

export function createClient<T extends DescService>(service: T, transport: Transport): Client<T> {
  const client = connectClient(service, transport);
  const streams = client as Record<string, Stream>;
  for (const { localName, methodKind } of service.methods) {
    if (methodKind === "server_streaming") streams[localName] = leavable(streams[localName]!);
  }
  return client;
}

/** Connect ends a call only once it is read to its end, and until then Node cannot exit. */
function leavable(stream: Stream): Stream {
  return async function* (request, options) {
    const leaving = new AbortController();
    const signal = options?.signal ? AbortSignal.any([options.signal, leaving.signal]) : leaving.signal;
    const replies = stream(request, { ...options, signal });
    try {
      yield* replies;
    } finally {
      leaving.abort();
      try {
        for await (const _ of replies);
      } catch {
        // It is the abort above.
      }
    }
  };
}
