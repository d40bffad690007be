"""Slurm's commands, as sbatch(1) and squeue(1) describe them."""

import os
import re
import subprocess
from dataclasses import dataclass

from errors import UsageError

ENDED_STATES = {
    "BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED",
    "REVOKED", "TIMEOUT",
}  # fmt: skip


class QueueError(Exception):
    """squeue has failed. Has what it said."""


def _call(command: list[str]) -> subprocess.CompletedProcess[str]:
    # A user's own defaults for squeue would filter out jobs, or change the format.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        return subprocess.run(
            command,
            capture_output=True,
            text=True,
            errors="replace",
            stdin=subprocess.DEVNULL,
            env=environment,
        )
    except FileNotFoundError:
        raise UsageError(f"--slurm needs {command[0]}, which is not on the PATH") from None


@dataclass(frozen=True)
class SubmittedArray:
    job_id: str
    cluster: str  # Empty for the local one.
    name: str

    def _cluster_options(self) -> list[str]:
        return [f"--clusters={self.cluster}"] if self.cluster else []

    def cancel_command(self) -> str:
        return " ".join(["scancel", *self._cluster_options(), self.job_id])

    def task_states(self) -> list[str]:
        """Of the tasks that have yet to end. Raises QueueError."""
        # By default squeue leaves out hidden partitions, and jobs that are held in other states than pending.
        options = ["--noheader", "--me", "--all", "--array", "--states=all", "--format=%F %T"]
        done = _call(["squeue", *options, f"--name={self.name}", *self._cluster_options()])
        if done.returncode != 0:
            raise QueueError(done.stderr.strip() or f"exit status {done.returncode}")
        rows = (line.split() for line in done.stdout.splitlines())
        return [
            row[1] for row in rows if len(row) == 2 and row[0] == self.job_id and row[1] not in ENDED_STATES
        ]


def take_throttle(arguments: list[str]) -> tuple[list[str], str]:
    """Returns the arguments without --array, whose indexes a sweep chooses, and its "%N" if it has one."""
    rest: list[str] = []
    indexes = os.environ.get("SBATCH_ARRAY_INX", "")
    words = iter(arguments)
    for word in words:
        if word in ("-a", "--ar", "--arr", "--arra", "--array"):
            indexes = next(words, "")
        elif re.match(r"-a|--ar(r|ra|ray)?=", word):
            indexes = word
        else:
            rest.append(word)

    _, percent, limit = indexes.partition("%")
    if percent and not limit.isdecimal():
        raise UsageError(f"--array takes a number of tasks after its %, not '{limit}'")
    return rest, percent + limit


def submit(name: str, options: list[str], script: str) -> SubmittedArray:
    done = _call(["sbatch", *options, "--parsable", f"--job-name={name}", script])
    # It prints "ID" or "ID;CLUSTER", perhaps after a site's own messages.
    found = re.search(r"^(\d+)(?:;(\S+))?$", done.stdout, re.MULTILINE)
    if not found:
        raise UsageError(done.stderr.strip() or "sbatch submitted no job")
    return SubmittedArray(found[1], found[2] or "", name)
