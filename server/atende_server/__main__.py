"""`python -m atende_server` is the `atende` command."""

from atende_server.cli import app

app(prog_name="atende")
