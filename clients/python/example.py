"""Ask, stream, answer a question and handle an error. Needs ATENDE_URL and ATENDE_TOKEN."""

import os

from atende_client import Client, NotFound, answer, ask, plan, resume, step

with Client(os.environ["ATENDE_URL"], os.environ["ATENDE_TOKEN"]) as atende:
    # The model plans the steps. A run that fails is a result too, so read `success`.
    result = atende.run(ask("Qual é a carência para parto?"))
    print("answer:" if result.success else "no answer:", result.final_answer.message)

    # A plan of your own needs no model. The last event holds the result.
    asking = plan(
        step("interruptForInput", question="Qual plano?", options=["Essencial", "Conforto"]),
        step("respondToUser", message="Você escolheu o {{1.userResponse}}."),
    )
    for event in atende.stream(asking):
        print("event:", event.type)
    paused = event.result

    print("question:", paused.interruption_payload.question)
    result = atende.run(answer(paused, "Conforto"))
    print("answer:", result.final_answer.message)

    try:
        atende.run(resume("no-such-run"))
    except NotFound as error:
        print("error:", error.reason)
