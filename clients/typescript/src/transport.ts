// Connect's gRPC transport, with the token, a request key and typed errors on every call.

import { randomUUID } from "node:crypto";
import type { SecureClientSessionOptions } from "node:http2";

import type { DescMethod } from "@bufbuild/protobuf";
import type { Transport } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";

import { AtendeError } from "./errors.js";

export interface Options {
  /** Such as `http://127.0.0.1:8080`; `https` means TLS. */
  url: string;
  /** A customer's key, or the admin token. */
  token?: string;
  /** The customer to act for, with the admin token. */
  customer?: string;
  /** Five minutes by default. A call may give its own. */
  timeoutMs?: number;
  /** Node's TLS options, such as `ca`. */
  tls?: SecureClientSessionOptions;
}

const ADDRESS = /^https?:\/\/[^/@]+\/?$/i;

/** The field that makes a repeat of each request safe. */
const KEY_FIELDS: Record<string, string> = {
  "atende.v1.RunWithAgentsRequest": "requestKey",
  "atende.v1.TakeTurnRequest": "inputId",
};

export function createTransport({ url, token, customer, timeoutMs = 300_000, tls }: Options): Transport {
  if (!ADDRESS.test(url)) throw new TypeError("url: must be an address such as http://127.0.0.1:8080");
  if (tls && new URL(url).protocol !== "https:") throw new TypeError("tls: needs an https url");
  // Node's own refusal of a header would show its value.
  if (token && !/^[ -~]*$/.test(token.trim())) throw new TypeError("token: must be printable ASCII");
  const grpc = createGrpcTransport({ baseUrl: url, defaultTimeoutMs: timeoutMs, nodeOptions: tls });

  function identified(given: HeadersInit | undefined): Headers {
    const headers = new Headers(given);
    if (token) headers.set("authorization", `Bearer ${token.trim()}`);
    if (customer) headers.set("x-host-id", customer);
    return headers;
  }

  return {
    async unary(method, signal, timeout, headers, input, context) {
      const [request, key] = keyed(method, input);
      try {
        return await grpc.unary(method, signal, timeout, identified(headers), request, context);
      } catch (failure) {
        throw new AtendeError(failure, key, signal);
      }
    },

    async stream(method, signal, timeout, headers, inputs, context) {
      let key: string | undefined;
      async function* requests() {
        for await (let request of inputs) {
          [request, key] = keyed(method, request);
          yield request;
        }
      }
      async function* typed<T>(replies: AsyncIterable<T>) {
        try {
          yield* replies;
        } catch (failure) {
          throw new AtendeError(failure, key, signal);
        }
      }
      try {
        const response = await grpc.stream(method, signal, timeout, identified(headers), requests(), context);
        return { ...response, message: typed(response.message) };
      } catch (failure) {
        throw new AtendeError(failure, key, signal);
      }
    },
  };
}

/** A copy of the request that has a key, and that key. */
function keyed<T extends object>(method: DescMethod, request: T): [T, string | undefined] {
  const field = KEY_FIELDS[method.input.typeName];
  if (!field) return [request, undefined];
  const key = (request as Record<string, string | undefined>)[field] || randomUUID();
  return [{ ...request, [field]: key }, key];
}
