"""Builds programs with parapet-cc, unless the cache has them from the same sources, headers and libraries."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cache import Cache
from environment import Environment
from file_use import FileUse, read_file_use
from files import content_digest, digest_of, read_json, write_whole
from installation import Installation


class BuildError(Exception):
    """Has the compiler's output."""


@dataclass(frozen=True)
class Recipe:
    sources: tuple[Path, ...]
    flags: tuple[str, ...]
    directory: Path


def _compile(recipe: Recipe, installation: Installation, environment: Environment, program: Path) -> FileUse:
    """Every file that the compiler and the linker look at is a dependency, as for a run."""
    folder = program.parent
    command = [installation.compiler, *map(str, recipe.sources), "-o", str(program), *recipe.flags]
    done = subprocess.run(
        [installation.parapet, "sweep-track", "--sweep-folder", str(folder), "--", *command],
        cwd=recipe.directory,
        env=environment | {"TMPDIR": str(folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode != 0:
        raise BuildError(done.stdout.decode(errors="replace"))
    return read_file_use(folder)


def build(recipe: Recipe, installation: Installation, environment: Environment, cache: Cache) -> Path:
    key = digest_of([installation.identity, str(installation.root), repr(recipe), environment])
    stamp = cache.programs / f"{key}.json"
    match read_json(stamp):
        case {"program": str(name), "dependencies": str(dependencies)}:
            if content_digest(cache.programs / name) == name and cache.holds(dependencies):
                return cache.programs / name

    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder).resolve() / "program"
        use = _compile(recipe, installation, environment, program)
        if use.changed:
            use = _compile(recipe, installation, environment, program)
        if use.changed:
            raise BuildError(f"'{use.changed}' changed while it was being compiled")

        # Under a name of its own, so that another sweep's runs keep the program that they began with.
        name = str(content_digest(program))
        if content_digest(cache.programs / name) != name:
            write_whole(cache.programs / name, program, mode=0o755)
    write_whole(
        stamp, json.dumps({"program": name, "dependencies": cache.keep_dependencies(use.dependencies)})
    )
    return cache.programs / name
