// The one error that a call throws.

import { Code, ConnectError } from "@connectrpc/connect";

import { ErrorInfoSchema, RetryInfoSchema } from "./generated/google/rpc/error_details_pb.js";

/** For a status that gRPC or a proxy made, which has no reason. Any other is a connection that failed. */
const REASONS: Partial<Record<Code, string>> = {
  [Code.Unauthenticated]: "unauthenticated",
  [Code.PermissionDenied]: "forbidden",
  [Code.NotFound]: "not_found",
  [Code.Unimplemented]: "not_found",
  [Code.ResourceExhausted]: "too_large",
  [Code.InvalidArgument]: "invalid",
  [Code.DeadlineExceeded]: "timeout",
};

export class AtendeError extends Error {
  override readonly name = "AtendeError";
  /** The API's stable code, or `timeout`, or `cancelled` if the caller's own signal ended the call. */
  readonly reason: string;
  /** The seconds after which the call may succeed, where the server knows. */
  readonly retryAfter: number | undefined;
  /** The run's request key, or the turn's input id. Sending the request again with it repeats nothing. */
  readonly requestKey: string | undefined;

  constructor(failure: unknown, requestKey?: string, signal?: AbortSignal) {
    const status = ConnectError.from(failure);
    super(status.rawMessage, { cause: failure });
    const [info] = status.findDetails(ErrorInfoSchema);
    const [retry] = status.findDetails(RetryInfoSchema);
    this.reason = info?.reason ?? (signal?.aborted ? "cancelled" : reasonOf(status));
    this.retryAfter = retry?.retryDelay && Number(retry.retryDelay.seconds);
    this.requestKey = requestKey;
  }
}

function reasonOf({ code, rawMessage }: ConnectError): string {
  // Connect gives a reply that was cut short the code of a bad request, though the call may have taken effect.
  if (rawMessage.startsWith("protocol error:")) return "unavailable";
  return REASONS[code] ?? "unavailable";
}
