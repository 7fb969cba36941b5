// A typed gRPC client for atende. The contracts are beside it: `atende-client/engine`, `atende-client/turns` and so on.

export { createClient } from "./client.js";
export { AtendeError } from "./errors.js";
export { createTransport, type Options } from "./transport.js";
