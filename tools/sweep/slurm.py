"""Runs jobs as a Slurm job array. Its tasks leave their results in the cache, which all nodes must share."""

import dataclasses
import json
import os
import shlex
import sys
import time
import uuid
from collections.abc import Generator
from pathlib import Path

from cache import Cache, Record
from environment import Environment
from errors import UsageError
from files import read_json, write_whole
from installation import Installation
from jobs import Job
from progress import Progress, say
from running import Runner, failure
from slurm_queue import QueueError, SubmittedArray, submit, take_throttle

MOST_TASKS = 1000  # Within Slurm's default MaxArraySize.
POLL_SECONDS = 2
MOST_FAILED_POLLS = 10
# A shared file system may show a result some time after its task has ended.
POLLS_AFTER_END = 3
TASK_COMMAND = "slurm-task"


class Cluster:
    def __init__(
        self, installation: Installation, cache: Cache, environment: Environment, arguments: list[str]
    ) -> None:
        """`arguments` are the user's, for sbatch."""
        self._installation = installation
        self._cache = cache
        self._environment = environment
        self._arguments, self._throttle = take_throttle(arguments)

    def _submit(self, jobs: list[Job], folder: Path, tasks: int) -> tuple[SubmittedArray, str]:
        """Returns the array, and the mark that its records will have."""
        batch = uuid.uuid4().hex
        listed = {
            "cache": str(self._cache.folder),
            "environment": self._environment,
            "batch": batch,
            "tasks": tasks,
            "alone": tasks == 1 or self._throttle == "%1",
            "jobs": [dataclasses.asdict(job) for job in jobs],
        }
        write_whole(folder / "jobs.json", json.dumps(listed), mode=0o600)  # An environment may hold secrets.

        # Users' text is all in that file. The script has only paths, and no directive counts after `exec`.
        main = Path(__file__).with_name("main.py")
        command = shlex.join([sys.executable, "-B", str(main), str(self._installation.root), TASK_COMMAND])
        write_whole(folder / "task.sh", f'#!/bin/sh\nexec {command} jobs.json "$SLURM_ARRAY_TASK_ID"\n')

        # Slurm expands % in all of a log's path, and nothing in one that has a backslash.
        logs = os.devnull if "\\" in str(folder) else str(folder).replace("%", "%%") + "/%A_%a.log"
        ours = [f"--array=0-{tasks - 1}{self._throttle}", f"--chdir={folder}"]
        array = submit(folder.name, [f"--output={logs}", *self._arguments, *ours], str(folder / "task.sh"))
        write_whole(folder / "submitted.json", json.dumps([array.job_id, array.cluster, batch]))
        say(
            f"submitted job {array.job_id}, with {tasks} tasks."
            f" It goes on if this command is stopped; `{array.cancel_command()}` ends it"
        )
        return array, batch

    def _earlier_array(self, folder: Path) -> tuple[SubmittedArray, str] | None:
        """One that an earlier call submitted for the same sweep, if it is still in the queue."""
        submitted = read_json(folder / "submitted.json")
        if not submitted:
            return None
        job_id, cluster, batch = submitted
        array = SubmittedArray(job_id, cluster, folder.name)
        try:
            if not array.task_states():
                return None
        except QueueError as error:
            raise UsageError(
                f"cannot tell whether job {job_id} is still at work, as squeue fails: {error}"
            ) from None
        say(f"job {job_id} is still at work on this sweep")
        return array, batch

    def _record(self, job: Job, batch: str) -> Record | None:
        records = (self._cache.latest(job.key, reusable) for reusable in (True, False))
        return next((record for record in records if record and record["batch"] == batch), None)

    def run_all(
        self, jobs: list[Job], name: str, one_at_a_time: bool, progress: Progress
    ) -> Generator[tuple[Job, Record], None, None]:
        """`name` is the same for each call that makes the same sweep."""
        folder = self._cache.folder / "slurm" / name
        folder.mkdir(parents=True, exist_ok=True)
        tasks = 1 if one_at_a_time else min(len(jobs), MOST_TASKS)
        array, batch = self._earlier_array(folder) or self._submit(jobs, folder, tasks)

        waiting = list(jobs)
        failed_polls = polls_after_end = 0
        while waiting and polls_after_end < POLLS_AFTER_END:
            time.sleep(POLL_SECONDS)
            try:
                states = array.task_states()
                failed_polls = 0
                polls_after_end = 0 if states else polls_after_end + 1
                progress.workers = max(1, states.count("RUNNING"))
            except QueueError as error:
                failed_polls += 1
                if failed_polls == 1:
                    say(f"squeue fails, and is tried again: {error}")

            records = [(job, self._record(job, batch)) for job in waiting]
            waiting = [job for job, record in records if not record]
            yield from ((job, record) for job, record in records if record)
            if len(waiting) == len(records) and failed_polls >= MOST_FAILED_POLLS:
                raise UsageError(
                    f"squeue has failed {failed_polls} times in a row."
                    f" Job {array.job_id} goes on, and the same command follows it again"
                )

        for each in ("submitted.json", "jobs.json"):
            (folder / each).unlink(missing_ok=True)
        self._cache.look_again()
        for job in waiting:
            lost = failure(f"its Slurm task ended without a result; see the logs in {folder}")
            yield job, self._cache.load(job.key) or lost


def run_task(path: Path, index: int) -> None:
    listed = read_json(path)
    if not listed:
        return  # The sweep has all its results.
    cache = Cache(Path(listed["cache"]))
    left = []
    for job in (Job(**each) for each in listed["jobs"][index :: listed["tasks"]]):
        if record := cache.load(job.key):
            cache.store(job.key, record | {"batch": listed["batch"]}, reusable=True)
        else:
            left.append(job)

    for job, record in Runner(cache, listed["environment"], listed["alone"], listed["batch"]).run_all(
        left, 1
    ):
        say(f"{job.label}: {record['status']}")
