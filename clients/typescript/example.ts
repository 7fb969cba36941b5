// Ask, stream, answer a question and handle an error. Needs ATENDE_URL and ATENDE_TOKEN.

import { AtendeError, createClient, createTransport } from "atende-client";
import { EngineService, type RunResult } from "atende-client/engine";

const { ATENDE_URL = "http://127.0.0.1:8080", ATENDE_TOKEN } = process.env;
const engine = createClient(EngineService, createTransport({ url: ATENDE_URL, token: ATENDE_TOKEN }));

// The model plans the steps. A run that fails is a result too, so read `success`.
const asked = await engine.runWithAgents({ instructions: "Qual é a carência para parto?" });
console.log(asked.data?.result?.success ? "answer:" : "no answer:", asked.data?.result?.finalAnswer?.message);

// A plan of your own needs no model. The last event holds the result.
let paused: RunResult | undefined;
const events = engine.streamRunWithAgents({
  plan: {
    steps: [
      { action: "interruptForInput", params: { question: "Qual plano?", options: ["Essencial", "Conforto"] } },
      { action: "respondToUser", params: { message: "Você escolheu o {{1.userResponse}}." } },
    ],
  },
});
for await (const event of events) {
  console.log("event:", event.type);
  paused = event.result;
}

// `pauseId` ties the answer to this very question.
console.log("question:", paused?.interruptionPayload?.question);
const answered = await engine.runWithAgents({
  intentId: paused?.intentId,
  continuationInput: { userResponse: "Conforto", pauseId: paused?.pauseId },
});
console.log("answer:", answered.data?.result?.finalAnswer?.message);

try {
  await engine.runWithAgents({ intentId: "no-such-run" });
} catch (error) {
  if (!(error instanceof AtendeError)) throw error;
  console.log("error:", error.reason);
}
