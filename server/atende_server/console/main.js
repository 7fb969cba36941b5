// Starts the console: the sign-in, or else the views.

import { Api } from "./api.js";
import { ignoreRepeatedPresses } from "./dom.js";
import { inbox } from "./inbox.js";
import { playground } from "./playground.js";
import { routers } from "./routers.js";
import { storedSession } from "./session.js";
import { shell, signedOutShell } from "./shell.js";
import { signIn } from "./sign-in.js";

ignoreRepeatedPresses(document);

const session = storedSession();
if (session) {
  document.body.append(...shell(session, new Api(session), { playground, routers, inbox }));
} else {
  document.body.append(...signedOutShell(signIn()));
}
