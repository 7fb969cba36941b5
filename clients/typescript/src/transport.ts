// Connect's gRPC transport, with the token, safe retries and typed errors on every call.

import type { SecureClientSessionOptions } from "node:http2";

import type { Transport } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";

import { reconnecting } from "./events.js";
import { EventSchema } from "./generated/atende/v1/engine_pb.js";
import { isRead, keyed, withTurnId } from "./requests.js";
import { Attempts } from "./retries.js";

export interface Options {
  /** Such as `http://127.0.0.1:8080`; `https` means TLS. */
  url: string;
  /** A customer's key, or the admin token. */
  token?: string;
  /** The customer to act for, with the admin token. */
  customer?: string;
  /** For a call with all its retries: five minutes by default. A call may give its own. */
  timeoutMs?: number;
  /** How many times a run, a turn or a read is tried again: 8 by default. */
  retries?: number;
  /** Node's TLS options, such as `ca`. */
  tls?: SecureClientSessionOptions;
}

const ADDRESS = /^https?:\/\/[^/@]+\/?$/i;

export function createTransport({ url, token, customer, timeoutMs = 300_000, retries = 8, tls }: Options): Transport {
  if (!ADDRESS.test(url)) throw new TypeError("url: must be an address such as http://127.0.0.1:8080");
  if (tls && new URL(url).protocol !== "https:") throw new TypeError("tls: needs an https url");
  if (!Number.isInteger(retries) || retries < 0) throw new TypeError("retries: must be a whole number, 0 or more");
  // Node's own refusal of a header would show its value.
  for (const [name, value] of Object.entries({ token, customer })) {
    if (value && !/^[ -~]*$/.test(value.trim())) throw new TypeError(`${name}: must be printable ASCII`);
  }
  const grpc = createGrpcTransport({ baseUrl: url, defaultTimeoutMs: timeoutMs, nodeOptions: tls });

  function identified(given: HeadersInit | undefined): Headers {
    const headers = new Headers(given);
    if (token) headers.set("authorization", `Bearer ${token.trim()}`);
    if (customer) headers.set("x-host-id", customer);
    return headers;
  }

  return {
    async unary(method, signal, timeout, given, input, context) {
      const headers = identified(given);
      const [request, key] = keyed(method.input, input);
      const attempts = new Attempts(key || isRead(method) ? retries : 0, timeout ?? timeoutMs, key, signal);
      return attempts.run((leftMs) => grpc.unary(method, signal, leftMs, headers, withTurnId(request), context));
    },

    async stream(method, signal, timeout, given, inputs, context) {
      const headers = identified(given);
      if (method.output.typeName !== EventSchema.typeName) {
        return grpc.stream(method, signal, timeout, headers, inputs, context);
      }
      const { value: input } = await inputs[Symbol.asyncIterator]().next();
      const [request, key] = keyed(method.input, input);
      const attempts = new Attempts(retries, timeout ?? timeoutMs, key, signal);
      return reconnecting(attempts, (leftMs) => grpc.stream(method, signal, leftMs, headers, only(request), context));
    },
  };
}

async function* only<T>(request: T): AsyncIterable<T> {
  yield request;
}
