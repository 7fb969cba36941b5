#!/usr/bin/env bash
# Ask, stream, answer a question and handle an error. Needs grpcurl, jq, ATENDE_URL and ATENDE_TOKEN.
set -euo pipefail
: "${ATENDE_URL:?set it to an address such as http://127.0.0.1:8080}" "${ATENDE_TOKEN:?set it to a key}"

address=${ATENDE_URL#*://}
address=${address%/}
flags=(-max-time 300 -max-msg-sz 134217728 -emit-defaults -format-error)
if [[ $ATENDE_URL == https://* ]]; then port=443; else port=80 flags+=(-plaintext); fi
[[ $address =~ :[0-9]+$ ]] || address+=:$port

# Sends standard input to a method. The server's reflection supplies the contracts.
# grpcurl expands the variable itself, which keeps the token out of the list of processes.
engine() {
  grpcurl "${flags[@]}" -expand-headers -H 'Authorization: Bearer ${ATENDE_TOKEN}' -d @ \
    "$address" "atende.v1.EngineService/$1"
}

# A request that is sent again with its key repeats nothing, so give each one its own.
key=example-$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')

# The model plans the steps. A run that fails is a result too, so read `success`.
jq -n --arg key "$key-ask" '{instructions: "Qual é a carência para parto?", requestKey: $key}' |
  engine RunWithAgents |
  jq -r '.data.result | "\(if .success then "answer" else "no answer" end): \(.finalAnswer.message)"'

# A plan of your own needs no model. The last event holds the result.
asking=$(jq -n --arg key "$key-plan" '{requestKey: $key, plan: {steps: [
  {action: "interruptForInput", params: {question: "Qual plano?", options: ["Essencial", "Conforto"]}},
  {action: "respondToUser", params: {message: "Você escolheu o {{1.userResponse}}."}}
]}}')
while read -r event; do
  jq -r '"event: \(.type)"' <<<"$event"
  paused=$(jq .result <<<"$event")
done < <(engine StreamRunWithAgents <<<"$asking" | jq --unbuffered -c .)

# `pauseId` ties the answer to this very question.
jq -r '"question: \(.interruptionPayload.question)"' <<<"$paused"
jq --arg key "$key-answer" --arg text Conforto \
  '{intentId, continuationInput: {userResponse: $text, pauseId}, requestKey: $key}' <<<"$paused" |
  engine RunWithAgents |
  jq -r '.data.result | "answer: \(.finalAnswer.message)"'

# An error's code is the `reason` among its details.
complaint=$(engine RunWithAgents <<<'{"intentId": "no-such-run"}' 2>&1) || true
jq -r '"error: \(.details[0].reason)"' <<<"$complaint"
