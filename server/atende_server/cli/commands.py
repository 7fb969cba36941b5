"""The commands that use a server or prepare one. Each imports its work only when run, so that all start fast."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from atende_server.cli.examples import ExampleName
from atende_server.cli.server_commands import Port

if TYPE_CHECKING:
    from atende_server.cli.client import Api

CustomerId = Annotated[
    str | None, typer.Option("--customer", metavar="ID", help="The customer to act for, with the admin token.")
]
Example = Annotated[ExampleName, typer.Option(help="Which invented business.")]

_UNANSWERED = 3


def init(
    folder: Annotated[Path, typer.Argument(help="Made if need be. The business takes its name.")],
    example: Example = "shop",
) -> None:
    """Write a starter business, to edit and apply."""
    from atende_server.cli.init import init_folder
    from atende_server.cli.terminal import Terminal

    init_folder(folder, Terminal(), example)


def apply(
    folder: Annotated[Path, typer.Argument(help="Holds atende.yaml and the files that it names.")],
    customer: CustomerId = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Make the changes without asking.")] = False,
) -> None:
    """Create or update a business from its files."""
    from atende_server.cli.apply.applying import apply_folder
    from atende_server.cli.apply.folder import read_folder
    from atende_server.cli.terminal import Terminal

    business = read_folder(folder, os.environ)
    with _server() as api:
        apply_folder(business, api, Terminal(), customer_id=customer, confirmed=yes)


def import_(
    file: Annotated[Path, typer.Argument(help="A CSV, XLSX or XLS file.")],
    collection: Annotated[
        str | None, typer.Option(metavar="NAME", help="Made if need be. Default: the file's name.")
    ] = None,
    key_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Tells the rows apart, so that another import updates them.")
    ] = None,
    contact_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Has the phone or e-mail of each row's owner.")
    ] = None,
    remove_missing: Annotated[
        bool, typer.Option("--remove-missing", help="Delete the records that this file made and no longer has.")
    ] = False,
    customer: CustomerId = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Import the same file again without asking.")] = False,
) -> None:
    """Import a spreadsheet into a collection. A bad file changes nothing."""
    from atende_engine.records.importing.headers import snake_case
    from atende_server.cli.importing import Upload, import_file
    from atende_server.cli.terminal import Terminal

    upload = Upload(file, collection or snake_case(file.stem), key_column, contact_column, remove_missing)
    with _server(customer) as api:
        import_file(upload, api, Terminal(), confirmed=yes)


def ask(
    instructions: Annotated[str | None, typer.Argument(help="What to ask, or to have done.")] = None,
    customer: CustomerId = None,
    end_user: Annotated[
        str | None, typer.Option("--as", metavar="REF", help="Ask as this end user, not as the operator.")
    ] = None,
    resume: Annotated[str | None, typer.Option(metavar="RUN", help="Go on with a paused or failed run.")] = None,
) -> None:
    """Ask a running server, and watch the steps."""
    from atende_server.cli.ask import Asking, Unanswered
    from atende_server.cli.terminal import Terminal

    if (instructions is None) == (resume is None):
        raise typer.BadParameter("give either what to ask, or --resume")
    terminal = Terminal()
    with _server(customer) as api:
        try:
            request = {"intentId": resume} if instructions is None else {"instructions": instructions}
            Asking(api, terminal, end_user).until_answered(request)
        except Unanswered as pause:
            terminal.note(pause.message)
            raise typer.Exit(_UNANSWERED) from None


def chat(
    channel: Annotated[str | None, typer.Argument(help="The channel's id or name. Default: the only one.")] = None,
    customer: CustomerId = None,
    ref: Annotated[
        str | None, typer.Option("--as", metavar="REF", help="The end user, such as usr_ana. Default: a new one.")
    ] = None,
    phone: Annotated[str | None, typer.Option(help="The phone that they write from.")] = None,
    name: Annotated[str | None, typer.Option(help="Their name.")] = None,
) -> None:
    """Talk to a channel as an end user, and see where each message is routed."""
    from atende_server.cli.chat import Chat
    from atende_server.cli.terminal import Terminal

    with _server(customer) as api:
        if Chat(api, Terminal(), channel, {"ref": ref, "phone": phone, "name": name}).until_input_ends():
            raise typer.Exit(1)


def play_scenarios(
    folder: Annotated[Path, typer.Argument(help="Holds atende.yaml, and the scenarios in tests/.")],
    names: Annotated[list[str] | None, typer.Argument(help="The scenarios to play. Default: all.")] = None,
    repeat: Annotated[int, typer.Option(metavar="K", min=1, max=1000, help="Play each this many times.")] = 1,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a JUnit report.")] = None,
    jobs: Annotated[int, typer.Option(metavar="N", min=1, max=32, help="How many to play at once.")] = 4,
) -> None:
    """Play saved conversations with the real model, and touch nothing live."""
    from atende_server.cli.scenarios.report import all_passed
    from atende_server.cli.scenarios.suite import Suite, run_suite

    if not all_passed(run_suite(Suite(folder, names=names or (), repeat=repeat, jobs=jobs), junit)):
        raise typer.Exit(1)


def save_scenario(
    conversation: Annotated[str, typer.Argument(help="The conversation's id.")],
    folder: Annotated[Path, typer.Argument(help="The business folder, in whose tests/ it is written.")],
    name: Annotated[str | None, typer.Option(help="The scenario's name. Default: from its date.")] = None,
    customer: CustomerId = None,
) -> None:
    """Save a real conversation as a scenario, with its contacts replaced."""
    from atende_server.cli.scenarios.saving import save_conversation
    from atende_server.cli.terminal import Terminal

    with _server(customer) as api:
        file = save_conversation(api, conversation, folder, name)
    Terminal().say(f"Wrote {file}. Read it, and add what you expect of each reply.")


def eval_router(
    router: Annotated[str, typer.Argument(help="The router's id or name.")],
    file: Annotated[Path, typer.Argument(help="A CSV, XLSX or XLS file with the columns text and intent.")],
    customer: CustomerId = None,
) -> None:
    """Test a router on labelled messages, to pick its threshold."""
    from atende_server.cli.eval_router import evaluate_router
    from atende_server.cli.terminal import Terminal

    with _server(customer) as api:
        evaluate_router(router, file, api, Terminal())


def demo(
    example: Example = "broker",
    once: Annotated[bool, typer.Option("--once", help="Exit after the answer.")] = False,
    port: Port = 8080,
    data_dir: Annotated[Path, typer.Option(help="Where the demo's data is kept.")] = Path(".atende/demo"),
) -> None:
    """Serve an example business, and ask it a question."""
    from atende_engine.core.settings import Settings
    from atende_server.cli.demo import run_demo
    from atende_server.cli.terminal import Terminal

    run_demo(Settings(data_dir=data_dir, database_url=None), Terminal(), example, port=port, once=once)


def check() -> None:
    """Make one real call with the configured model, and print what the provider said."""
    from atende_engine.core.settings import Settings
    from atende_server.cli.models import check_model

    check_model(Settings())


def pull() -> None:
    """Download the embedded models now, not at their first use."""
    from atende_engine.core.settings import Settings
    from atende_server.cli.models import pull_models

    pull_models(Settings())
    typer.echo("The models are ready.")


@contextmanager
def _server(customer_id: str | None = None) -> Iterator["Api"]:
    from atende_server.cli.client import Api
    from atende_server.cli.terminal import Terminal

    with closing(Api.from_environment(os.environ)) as api:
        api.act_for(customer_id)
        with Terminal().spinner(f"Waiting for {api.url}"):
            api.wait_if_starting()
        yield api
