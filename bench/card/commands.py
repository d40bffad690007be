"""Runs commands against a deadline."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]
CORES = len(os.sched_getaffinity(0))
# What timeout(1) exits with when it has stopped a command, and when it has had to kill it.
STOPPED = (124, 137, -9)


class NotMeasured(Exception):
    """Says why. The text goes into the record, so it holds no paths."""


@dataclass(frozen=True)
class Deadline:
    end: float

    @staticmethod
    def after(seconds: float) -> "Deadline":
        return Deadline(time.monotonic() + seconds)

    def seconds_left(self) -> float:
        return self.end - time.monotonic()

    def portion(self, share: float) -> "Deadline":
        return Deadline.after(share * self.seconds_left())


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str


def run(
    command: Command,
    deadline: Deadline,
    statuses: Iterable[int] = (0,),
    environment: Mapping[str, str] | None = None,
) -> Outcome:
    """Any status but those given is a failure. The output has both streams."""
    seconds = deadline.seconds_left()
    if seconds < 0.01:
        raise NotMeasured("there was no time left")

    done = subprocess.run(
        ["timeout", "--kill-after=1", f"{seconds:.2f}", *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env={**os.environ, **(environment or {})},
    )
    if done.returncode in STOPPED and deadline.seconds_left() < 0.1:
        raise NotMeasured("there was no time left")
    if done.returncode not in statuses:
        print(f"card: {' '.join(map(str, command))} failed:\n{done.stdout[-1000:]}", file=sys.stderr)
        raise NotMeasured(f"{Path(command[0]).name} ended with status {done.returncode}")
    return Outcome(done.returncode, done.stdout)
