"""Runs clang-tidy on every source, skipping those that passed before with the same inputs."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-22"
# The programs that tests simulate do these things as users' programs do, or to provoke Parapet.
NOT_FOR_TEST_PROGRAMS = (
    "bugprone-exception-escape",
    "bugprone-macro-parentheses",
    "bugprone-signed-char-misuse",
    "bugprone-sizeof-expression",
    "bugprone-unchecked-string-to-number-conversion",
    "misc-redundant-expression",
    "misc-unused-parameters",
    "modernize-use-nullptr",
)
# Clang reads these only with the files that parapet-cc writes for it, or with its dialect plugin.
UNREADABLE = (
    "test/tools/parapet-cc/dialect",
    "test/tools/parapet-cc/macros.cu",
    "test/tools/parapet-cc/nvcc_dialect.cu",
    "test/tools/parapet-cc/odd_paths.cu",
    "test/tools/parapet-cc/respelling.cu",
)


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def commands_by_source(build: Path) -> dict[Path, str]:
    """The build compiles sources in batches. Each source gets its batch's command, with its own name."""
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        unit = entry["file"]
        is_batch = Path(unit).parent.name == "Unity"
        sources = re.findall(r'#include "(.*)"', Path(unit).read_text()) if is_batch else [unit]
        options = shlex.split(entry["command"].rpartition(" -o ")[0])
        for source in sources:
            commands[Path(source).resolve()] = shlex.join([*options, "-c", source])
    return commands


def write_database(commands: dict[Path, str], build: Path) -> Path:
    entries = [
        {"directory": str(build), "file": str(file), "command": text} for file, text in commands.items()
    ]
    path = build / "tidy/compile_commands.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(entries))
    return path


def included_files(database: Path) -> dict[Path, list[Path]]:
    """Maps each source to all that its compilation reads."""
    scan = output_of("clang-scan-deps-22", "-format=experimental-full", f"-compilation-database={database}")
    commands = [command for unit in json.loads(scan)["translation-units"] for command in unit["commands"]]
    return {
        Path(each["input-file"]).resolve(): [Path(file) for file in each["file-deps"]] for each in commands
    }


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def fingerprint(settings: str, files: list[Path], build: Path) -> str:
    """The same in every checkout that has the same content."""
    portable = settings.replace(str(build), "").replace(str(ROOT), "")
    return hashlib.sha256(portable.encode() + b"".join(map(digest, files))).hexdigest()


def project_files(*patterns: str) -> list[Path]:
    listed = output_of("git", "-C", str(ROOT), "ls-files", "-co", "--exclude-standard", "--", *patterns)
    return [ROOT / name for name in listed.splitlines()]


def program_options(build: Path, source: Path) -> list[str]:
    """With the flags of parapet-cc's host side, which parses kernels too, and a RUN line's macros and C++."""
    macros = dict(re.findall(r" -D(\w+)=(\w+)", source.read_text()))
    command = [str(build / "bin/parapet-cc"), "--dryrun", "-fsyntax-only", f"-I{ROOT}", str(source)]
    command += [f"-D{name}={value}" for name, value in macros.items()]
    command += re.findall(r"RUN:.* (-std=c\+\+\d+)", source.read_text())[-1:]
    steps = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    left_out = NOT_FOR_TEST_PROGRAMS if source.is_relative_to(ROOT / "test") else ()
    return [
        "--checks=" + ",".join(f"-{name}" for name in left_out),
        "--",
        *shlex.split(steps.splitlines()[-1])[1:-1],
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT], help="files or folders to check")
    args = parser.parse_args()
    build: Path = args.build.resolve()
    args.cache.mkdir(parents=True, exist_ok=True)
    settings = output_of(TIDY, "--version") + "".join(
        path.read_text() for path in project_files("*.clang-tidy")
    )

    compiled = commands_by_source(build)
    database = write_database(compiled, build)
    includes = included_files(database)
    # What CMake does not build: the examples, the benchmarks and the programs of lit's tests.
    headers = project_files("examples/*.h", "bench/*.h", "test/*/Inputs/*.h", "*/include/*.h", "abi/*.h")
    sources = [
        source
        for source in project_files("*.cpp", "*.cu", "*.c", *(f":!{name}" for name in UNREADABLE))
        if any(source.is_relative_to(path.resolve()) for path in args.paths)
    ]

    def check(source: Path) -> bool:
        if source in compiled:
            options = ["-p", str(database.parent)]
            key = fingerprint(settings + compiled[source], includes[source], build)
        else:
            options = program_options(build, source)
            key = fingerprint(settings + shlex.join(options), [source, *headers], build)
        if (args.cache / key).exists():
            return True
        run = subprocess.run([TIDY, "--quiet", str(source), *options], capture_output=True, text=True)
        if run.returncode == 0:
            (args.cache / key).touch()
        else:
            print(run.stdout or run.stderr, flush=True)
        return run.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(check, sources)).count(False)
    print(f"clang-tidy: {failures} of {len(sources)} files have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
