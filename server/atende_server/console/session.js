// Who is signed in. It lasts as long as the tab, and is kept nowhere else.

const NAME = "atende.session";

/** `{token, customer}`. A key has no `customer`, since it names its own, and `--local` needs no `token`. */
export function storedSession() {
  return JSON.parse(sessionStorage.getItem(NAME));
}

/** With it goes all that the page has remembered. */
export function forgetSession() {
  for (const name of Object.keys(sessionStorage)) if (name.startsWith("atende.")) sessionStorage.removeItem(name);
}

// Both load the page anew, so that nothing of one customer's, on screen or on its way, reaches another.

export function startSession(session) {
  forgetSession();
  sessionStorage.setItem(NAME, JSON.stringify(session));
  location.reload();
}

export function endSession() {
  forgetSession();
  location.replace(location.pathname);
}

/** The back/forward cache keeps a page whole, with its token, however the session has changed since. */
export function reloadWhenRestored() {
  addEventListener("pagehide", ({ persisted }) => persisted && document.body.replaceChildren());
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}
