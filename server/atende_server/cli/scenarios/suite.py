"""Finds a folder's scenarios, and plays them side by side."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from atende_engine.core.errors import Invalid
from atende_engine.core.settings import Settings
from atende_engine.models.registry import Models, open_models
from atende_server.cli.apply.references import no_such
from atende_server.cli.scenarios.names import Names
from atende_server.cli.scenarios.play import play
from atende_server.cli.scenarios.report import Outcome, Results, show_progress, show_results, write_junit
from atende_server.cli.scenarios.scenario import ScenarioFile, read_scenario
from atende_server.cli.scenarios.stage import Stage
from atende_server.cli.terminal import Terminal
from atende_server.logs import log_to_stderr


@dataclass(frozen=True)
class Suite:
    folder: Path
    tests: Path | None = None
    """Where the scenarios are, if not in the folder's `tests`."""
    names: Sequence[str] = ()
    repeat: int = 1
    jobs: int = 4

    @property
    def place(self) -> Path:
        return self.tests or (self.folder.parent if self.folder.is_file() else self.folder) / "tests"

    def files(self) -> dict[str, Path]:
        found: dict[str, Path] = {}
        for file in sorted([*self.place.glob("*.yaml"), *self.place.glob("*.yml")]):
            if found.setdefault(file.stem, file) != file:
                raise Invalid(f"{file}: {found[file.stem].name} has the same name; rename one")
        if not found:
            raise Invalid(f"there are no scenarios in {self.place}; write one there, as NAME.yaml")
        names = [name if name in found else Path(name).stem for name in self.names]
        if unknown := [no_such("scenario", name, found) for name in names if name not in found]:
            raise Invalid("\n".join(unknown))
        return {name: found[name] for name in names or found}


def run_suite(suite: Suite, junit: Path | None = None) -> Results:
    """With the environment's model, and a report on the terminal."""

    async def run() -> Results:
        async with open_models(settings, os.environ) as models:
            return await play_suite(suite, settings, os.environ, models)

    settings = Settings()
    log_to_stderr("critical")
    results = uvloop.run(run())
    show_results(Terminal(), results, suite.repeat)
    if junit:
        write_junit(junit, suite.folder.resolve().name, results)
    return results


async def play_suite(suite: Suite, settings: Settings, environ: Mapping[str, str], models: Models) -> Results:
    results: dict[str, list[Outcome]] = {}
    files: dict[str, ScenarioFile] = {}
    with TemporaryDirectory(prefix="atende-test-") as within:
        stage = Stage(suite.folder, environ, settings, models, Path(within))
        for name, path in suite.files().items():
            try:
                files[name], results[name] = read_scenario(path), []
            except Invalid as error:
                results[name] = [Outcome("mistake", [error.message])]
        if not files:
            return results
        Terminal().note("Applying the folder to a data folder of its own.", "dim")
        # At the earliest moment, so that no scenario finds the folder's records in its future.
        earliest = min(stage.moment(file.scenario.now) for file in files.values())
        async with stage.setting_up(suite.place, earliest) as original:
            names = await Names.of(original)
        for name in list(files):
            if mistakes := names.mistakes(files[name]):
                results[name] = [Outcome("mistake", mistakes)]
                del files[name]
        await _play_all(files, suite, stage, results)
    return results


async def _play_all(
    files: Mapping[str, ScenarioFile], suite: Suite, stage: Stage, results: dict[str, list[Outcome]]
) -> None:
    waiting, terminal = iter([*files] * suite.repeat), Terminal()

    async def work() -> None:
        for name in waiting:
            outcome = await play(files[name], stage)
            results[name].append(outcome)
            done = sum(len(results[each]) for each in files)
            show_progress(terminal, name, outcome, done, len(files) * suite.repeat)

    # The embedded model answers one call at a time, so the others would spend their deadlines waiting.
    async with asyncio.TaskGroup() as workers:
        for _ in range(1 if stage.uses_the_embedded_model else suite.jobs):
            workers.create_task(work())
