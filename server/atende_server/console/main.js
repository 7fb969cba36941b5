// Starts the console: the sign-in, or else the views.

import { Api } from "./api.js";
import { ignoreRepeatedPresses } from "./dom.js";
import { inbox } from "./inbox.js";
import { insights } from "./insights.js";
import { playground } from "./playground.js";
import { routers } from "./routers.js";
import { runPage } from "./run.js";
import { forgetSession, reloadWhenRestored, storedSession } from "./session.js";
import { shell, signedOutShell } from "./shell.js";
import { signIn } from "./sign-in.js";

// Each is a tab, with the text `view.NAME`. `shell` says what a view is.
const VIEWS = { playground, routers, inbox, insights, run: runPage };

function showSignIn(refusal) {
  document.body.replaceChildren(...signedOutShell(signIn(refusal)));
  document.querySelector("input").focus();
}

/** Polling ends with the views, as they leave the page. */
function refused(error) {
  if (!storedSession()) return;
  forgetSession();
  showSignIn(error);
}

ignoreRepeatedPresses(document);
reloadWhenRestored();

const session = storedSession();
if (session) {
  document.body.append(...shell(new Api(session, refused), VIEWS));
} else {
  showSignIn();
}
