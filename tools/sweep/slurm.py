"""Runs jobs as a Slurm job array. Its tasks leave their results in the cache, which all nodes must share."""

import dataclasses
import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Generator
from pathlib import Path

from cache import Cache, Record
from errors import UsageError
from files import digest_of, read_json, write_whole
from installation import Installation
from jobs import Job
from progress import Progress, say
from running import Runner, failure

MOST_TASKS = 1000  # Within Slurm's default MaxArraySize.
POLL_SECONDS = 2
TASK_COMMAND = "slurm-task"


def _slurm(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL
        )
    except FileNotFoundError:
        raise UsageError(f"--slurm needs {command[0]}, which is not on the PATH") from None


def _task_states(job_id: str, name: str) -> list[str] | None:
    """Of the tasks that have yet to end. None if the controller does not answer."""
    done = _slurm("squeue", "--noheader", "--me", "--array", f"--name={name}", "--format=%F %T")
    rows = (line.split() for line in done.stdout.splitlines())
    return [state for each, state in rows if each == job_id] if done.returncode == 0 else None


def _submit(
    jobs: list[Job], folder: Path, name: str, installation: Installation, cache: Cache, extra: list[str]
) -> str:
    for job in jobs:
        cache.forget_failure(job.key)
    tasks = min(len(jobs), MOST_TASKS)
    listed = {"cache": str(cache.folder), "tasks": tasks, "jobs": [dataclasses.asdict(job) for job in jobs]}
    write_whole(folder / "jobs.json", json.dumps(listed))
    # Users' text is all in that file. The script has only paths, and sbatch reads no directive after `exec`.
    command = [
        sys.executable,
        "-B",
        str(Path(__file__).with_name("main.py")),
        str(installation.root),
        TASK_COMMAND,
    ]
    write_whole(
        folder / "task.sh", f'#!/bin/sh\nexec {shlex.join(command)} jobs.json "$SLURM_ARRAY_TASK_ID"\n'
    )
    ours = ["--parsable", f"--array=0-{tasks - 1}", f"--job-name={name}", f"--chdir={folder}"]
    # Slurm expands % in all of a log's path, and nothing in one that has a backslash.
    logs = os.devnull if "\\" in str(folder) else str(folder).replace("%", "%%") + "/%A_%a.log"
    done = _slurm("sbatch", f"--output={logs}", *extra, *ours, str(folder / "task.sh"))
    if done.returncode != 0:
        raise UsageError(done.stderr.strip())
    job_id = done.stdout.strip().split(";")[0]
    write_whole(folder / "submitted.json", json.dumps(job_id))
    say(
        f"submitted job {job_id}, with {tasks} tasks."
        f" It goes on if this command is stopped; `scancel {job_id}` ends it"
    )
    return job_id


def run_all(
    jobs: list[Job],
    all_keys: list[str],
    installation: Installation,
    cache: Cache,
    extra: list[str],
    progress: Progress,
) -> Generator[tuple[Job, Record], None, None]:
    """Follows the array that an earlier call submitted for the same sweep, if it is still in the queue."""
    name = "parapet-" + digest_of(sorted(all_keys))[:16]
    folder = cache.folder / "slurm" / name
    folder.mkdir(parents=True, exist_ok=True)
    job_id = read_json(folder / "submitted.json")
    if job_id and _task_states(job_id, name):
        say(f"job {job_id} is still at work on this sweep")
    else:
        job_id = _submit(jobs, folder, name, installation, cache, extra)

    waiting, empty_polls = list(jobs), 0
    # A shared file system may show a result some time after its task has ended.
    while waiting and empty_polls < 3:
        time.sleep(POLL_SECONDS)
        states = _task_states(job_id, name)
        empty_polls = empty_polls + 1 if states == [] else 0
        progress.workers = max(1, (states or []).count("RUNNING"))
        records = [(job, cache.load(job.key) or cache.load(job.key, failed=True)) for job in waiting]
        waiting = [job for job, record in records if not record]
        yield from ((job, record) for job, record in records if record)
    for job in waiting:
        yield job, failure(f"its Slurm task ended without a result; see the logs in {folder}")


def run_task(path: Path, index: int) -> None:
    listed = read_json(path)
    cache = Cache(Path(listed["cache"]))
    share = [Job(**each) for each in listed["jobs"][index :: listed["tasks"]]]
    for job, record in Runner(cache).run_all([job for job in share if not cache.load(job.key)], 1):
        say(f"{job.label}: {record['status']}")
