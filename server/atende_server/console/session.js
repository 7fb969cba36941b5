// Who is signed in. It lasts as long as the tab, and is kept nowhere else.

const NAME = "atende.session";

/** `{token, customer}`. A key has no `customer`, since it names its own, and `--local` needs no `token`. */
export function storedSession() {
  return JSON.parse(sessionStorage.getItem(NAME));
}

export function forgetSession() {
  sessionStorage.removeItem(NAME);
}

// Both load the page anew, so that nothing of one customer's, on screen or on its way, reaches another.

export function startSession(session) {
  sessionStorage.setItem(NAME, JSON.stringify(session));
  location.reload();
}

export function endSession() {
  forgetSession();
  location.replace(location.pathname);
}
