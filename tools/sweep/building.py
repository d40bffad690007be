"""Builds programs with parapet-cc, unless the cache has them from the same sources and headers."""

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cache import Cache
from files import content_digest, digest_of, read_json, write_whole
from installation import Installation


class BuildError(Exception):
    """Has the compiler's output."""


@dataclass(frozen=True)
class Recipe:
    sources: tuple[Path, ...]
    flags: tuple[str, ...]
    directory: Path


def dependencies(rule: str) -> list[str]:
    """Those of a Makefile's rule, as Clang writes it."""
    words = re.findall(r"(?:\\[ #]|\S)+", rule.replace("\\\n", " "))[1:]
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


def build(recipe: Recipe, installation: Installation, cache: Cache) -> Path:
    key = digest_of([installation.identity, str(installation.root), repr(recipe)])
    stamp = cache.programs / f"{key}.json"
    used = read_json(stamp)
    if isinstance(used, dict) and all(content_digest(Path(path)) == digest for path, digest in used.items()):
        known = cache.programs / digest_of([key, used])
        if known.exists():
            return known

    def compile_(*arguments: str) -> None:
        done = subprocess.run(
            [installation.compiler, *arguments, *recipe.flags],
            cwd=recipe.directory,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        if done.returncode != 0:
            raise BuildError(done.stdout.decode(errors="replace"))

    used = {}
    with tempfile.TemporaryDirectory() as folder:
        objects = [f"{folder}/{number}.o" for number in range(len(recipe.sources))]
        rule = Path(folder) / "rule"
        for source, output in zip(recipe.sources, objects, strict=True):
            compile_("-c", str(source), "-o", output, "-MMD", "-MF", str(rule), "-MT", "object")
            for path in (source, *(recipe.directory / each for each in dependencies(rule.read_text()))):
                used[str(path)] = content_digest(path)
        compile_(*objects, "-o", f"{folder}/program")
        # Under a name of its own, so that another sweep's runs keep the program that they began with.
        built = cache.programs / digest_of([key, used])
        write_whole(built, Path(folder, "program").read_bytes(), executable=True)
    write_whole(stamp, json.dumps(used))
    return built
