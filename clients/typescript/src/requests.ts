// What makes a request safe to send again.

import { randomUUID } from "node:crypto";

import {
  create,
  type DescMessage,
  type DescMethod,
  fromBinary,
  getOption,
  isMessage,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";

import { AtendeError } from "./errors.js";
import { RunWithAgentsRequestSchema } from "./generated/atende/v1/engine_pb.js";
import { TakeTurnRequestSchema } from "./generated/atende/v1/turns_pb.js";
import { http } from "./generated/google/api/annotations_pb.js";

/** A copy of the request, which the caller cannot change between attempts, and its key if it is a run or a turn. */
export function keyed<I extends DescMessage>(schema: I, input: MessageInitShape<I>): [MessageShape<I>, string?] {
  let request: MessageShape<I>;
  try {
    request = fromBinary(schema, toBinary(schema, create(schema, input)));
  } catch (failure) {
    throw new AtendeError(ConnectError.from(failure, Code.InvalidArgument));
  }
  if (isMessage(request, RunWithAgentsRequestSchema)) return [request, (request.requestKey ||= randomUUID())];
  if (isMessage(request, TakeTurnRequestSchema)) return [request, (request.inputId ||= randomUUID())];
  return [request];
}

/** A turn's id names one attempt, so each gets its own, unless the caller chose one. */
export function withTurnId<T>(request: T): T {
  if (!isMessage(request, TakeTurnRequestSchema) || request.turnId) return request;
  return { ...request, turnId: `trn_${randomUUID().replaceAll("-", "")}` };
}

/** Whether the contract routes the method as a GET. */
export function isRead(method: DescMethod): boolean {
  return getOption(method, http).pattern.case === "get";
}
