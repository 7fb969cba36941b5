// Starts the console: the sign-in, or else the views.

import { Api } from "./api.js";
import { ignoreRepeatedPresses } from "./dom.js";
import { inbox } from "./inbox.js";
import { playground } from "./playground.js";
import { routers } from "./routers.js";
import { forgetSession, storedSession } from "./session.js";
import { shell, signedOutShell } from "./shell.js";
import { signIn } from "./sign-in.js";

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

const session = storedSession();
if (session) {
  document.body.append(...shell(session, new Api(session, refused), { playground, routers, inbox }));
} else {
  showSignIn();
}
