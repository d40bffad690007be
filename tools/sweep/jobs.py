"""Turns a sweep's runs into commands, each with the key of its result in the cache."""

import glob
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from building import BuildError, Recipe, build
from cache import Cache
from errors import UsageError
from files import content_digest, digest_of
from installation import Installation
from model import Program, Run, Setup, Sweep
from progress import say
from toml_table import within


@dataclass(frozen=True)
class Job:
    """It has only plain values, so that it can go to a cluster as JSON."""

    key: str
    label: str
    program: str
    options: list[str]  # From `parapet` up to the program.
    command: list[str]
    directory: str
    stdin: str
    environment: dict[str, str]
    timeout: float | None
    obstacle: str = ""  # Why it cannot run, if so.


def _executable(program: Program) -> Path:
    name = program.command[0]
    path = dict(program.environment).get("PATH")
    found = shutil.which(str(program.directory / name) if "/" in name else name, path=path)
    if not found:
        raise UsageError(f"cannot run '{name}'")
    return Path(found)


def _inputs(program: Program) -> Any:
    """The declared inputs, and the files that arguments name, alone or after an equals sign."""
    words = [
        part for word in program.command[1:] + program.arguments for part in (word, word.partition("=")[2])
    ]
    names = [word for word in words if os.path.isfile(program.directory / word)]
    for pattern in program.inputs:
        exact = [pattern] if (program.directory / pattern).exists() else []
        found = exact or sorted(glob.glob(pattern, root_dir=program.directory, recursive=True))
        if not found:
            raise UsageError(f"no input matches '{pattern}'")
        names += found
    contents = {name: content_digest(program.directory / name) for name in names}
    return [
        contents,
        program.stdin and content_digest(program.stdin),
        program.command[1:],
        program.arguments,
        program.environment,
    ]


def _configuration(setup: Setup, installation: Installation) -> str:
    resolved = installation.resolve(setup)
    host = resolved["options"]["host"]
    return digest_of([resolved, content_digest(Path(host)) if "/" in host else None, setup.attack_samples])


def _recipe(run: Run) -> Recipe:
    return Recipe(run.program.sources, run.program.flags + run.setup.flags, run.program.directory)


def plan(sweep: Sweep, installation: Installation, cache: Cache, workers: int) -> dict[Run, Job]:
    """Checks all configurations and inputs first, and then builds the programs."""
    runs = sweep.runs()
    inputs, executables = {}, {}
    for program in dict.fromkeys(run.program for run in runs):
        with within(f"program '{program.name}'"):
            inputs[program] = digest_of(_inputs(program))
            executables[program] = _executable(program) if program.command else None

    def built(recipe: Recipe) -> Path | BuildError:
        try:
            return build(recipe, installation, cache)
        except BuildError as error:
            return error

    setups = list(dict.fromkeys(run.setup for run in runs))
    recipes = list(dict.fromkeys(_recipe(run) for run in runs if run.program.sources))
    with ThreadPoolExecutor(workers) as pool:
        configurations = dict(
            zip(setups, pool.map(lambda each: _configuration(each, installation), setups), strict=True)
        )
        if recipes:
            say(f"building {len(recipes)} program{'s' * (len(recipes) != 1)}, unless the cache has them")
        builds = dict(zip(recipes, pool.map(built, recipes), strict=True))

    jobs = {}
    for run in runs:
        program, setup = run.program, run.setup
        made = executables[program] or builds[_recipe(run)]
        obstacle = f"it does not build:\n{made}" if isinstance(made, BuildError) else ""
        if program.command and setup.flags:
            obstacle = f"it has no source to build with {' '.join(setup.flags)}"
        content = obstacle or content_digest(Path(str(made)))
        jobs[run] = Job(
            key=digest_of([installation.identity, content, inputs[program], configurations[setup]]),
            label=str(run),
            program=program.name,
            options=[installation.parapet, *setup.subcommand(), *setup.arguments()],
            command=[str(made), *program.command[1:], *program.arguments],
            directory=str(program.directory),
            stdin=str(program.stdin or os.devnull),
            environment=dict(program.environment),
            timeout=sweep.timeout,
            obstacle=obstacle,
        )
    return jobs
