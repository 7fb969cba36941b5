// Calls to the public JSON API.

// A turn may take 120 s.
const TIMEOUT_MS = { GET: 30_000, POST: 130_000 };

export class ApiError extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }

  /** Whether the same call may work later. */
  get mayPass() {
    return ["unreachable", "unavailable", "rate_limited", "internal"].includes(this.code);
  }
}

export class Api {
  #headers;
  #refused;

  /** `refused(error)` is called when the server does not take the key. */
  constructor({ token, customer }, refused) {
    this.#refused = refused;
    this.#headers = {
      "Content-Type": "application/json",
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(customer && { "X-Host-Id": customer.id }),
    };
  }

  get(path, query) {
    return this.#call("GET", query ? `${path}?${new URLSearchParams(query)}` : path);
  }

  /** A download, as a `Blob`. */
  file(path) {
    return this.#call("GET", path, undefined, true);
  }

  post(path, body = {}) {
    return this.#call("POST", path, JSON.stringify(body));
  }

  /** The first `count` pages of something that has a `next_page_token`. */
  async pages(path, query, count) {
    const pages = [await this.get(path, query)];
    while (pages.length < count && pages.at(-1).next_page_token) {
      pages.push(await this.get(path, { ...query, page_token: pages.at(-1).next_page_token }));
    }
    return pages;
  }

  async list(path) {
    return (await this.pages(path, undefined, Infinity)).flatMap((page) => page.data);
  }

  async #call(method, url, body, isFile) {
    const signal = AbortSignal.timeout(TIMEOUT_MS[method]);
    let response, reply;
    try {
      response = await fetch(url, { method, body, signal, headers: this.#headers, cache: "no-store" });
      reply = await (isFile && response.ok ? response.blob() : response.json());
    } catch {
      throw new ApiError({ code: "unreachable" });
    }
    if (response.ok) return reply;
    const error = new ApiError(reply.error?.code ? reply.error : { code: "unreachable" });
    if (error.code === "unauthenticated") this.#refused?.(error);
    throw error;
  }
}

/** For a call's `catch`: null if what it asked for does not exist, as after an erasure. */
export function nullIfGone(error) {
  if (error.code !== "not_found") throw error;
  return null;
}

/** 32 hex digits, which the API also takes for a UUID. `crypto.randomUUID` exists only on https and localhost. */
export function randomId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
