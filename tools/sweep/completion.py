"""Gets a result for each run of a sweep, all of them from one version of the files."""

import time
from collections.abc import Generator
from dataclasses import dataclass

from cache import Cache, Record
from environment import Environment
from file_use import rewritten_since
from files import digest_of
from jobs import Job, Plan, Planner
from model import Run
from progress import Progress, say
from results import Records
from running import Runner, failure
from slurm import Cluster


@dataclass(frozen=True)
class Executor:
    cache: Cache
    environment: Environment
    workers: int
    cluster: Cluster | None

    def _start(
        self, jobs: list[Job], name: str, one_at_a_time: bool, progress: Progress
    ) -> Generator[tuple[Job, Record], None, None]:
        if self.cluster:
            return self.cluster.run_all(jobs, name + "-serial" * one_at_a_time, one_at_a_time, progress)
        progress.workers = 1 if one_at_a_time else min(self.workers, len(jobs))
        return Runner(self.cache, self.environment, alone=progress.workers == 1).run_all(
            jobs, progress.workers
        )

    def _run(self, jobs: list[Job], name: str, one_at_a_time: bool, progress: Progress) -> dict[str, Record]:
        records = {}
        finished = self._start(jobs, name, one_at_a_time, progress)
        try:
            for job, record in finished:
                records[job.key] = record
                if record.get("shared"):
                    continue
                if record["status"] != "ok":
                    verb = "failed" if record["status"] == "failed" else "had a violation"
                    say(f"{job.label} {verb}:\n{record['output'].rstrip()}")
                progress.count(job.program, record["seconds"])
                progress.show(job.label)
        finally:
            finished.close()
        return records

    def finish(self, jobs: dict[Run, Job]) -> Records:
        distinct = {job.key: job for job in jobs.values()}
        records = {key: record for key in distinct if (record := self.cache.load(key))}
        progress = Progress([job.program for job in distinct.values()])
        for key, record in records.items():
            progress.count(distinct[key].program, record["seconds"])
        say(f"{len(distinct)} runs, of which the cache has {len(records)}")

        name = "parapet-" + digest_of(sorted(distinct))[:16]
        if left := [job for key, job in distinct.items() if key not in records]:
            records |= self._run(left, name, False, progress)
        if crowded := [job for job in left if records[job.key].get("shared")]:
            shared = records[crowded[0].key]["shared"]
            say(f"all runs share the work file '{shared}', so they are repeated one at a time")
            records |= self._run(crowded, name, True, progress)
        return {run: records[job.key] for run, job in jobs.items()}


def _outdated(records: Records, cache: Cache, began: int) -> dict[Run, str]:
    """The runs that read a file which has changed since the sweep began, each with that file."""
    names = {record["dependencies"] for record in records.values() if record["results"]}
    rewritten = {name: rewritten_since(each, began) for name in names if (each := cache.dependencies(name))}
    return {
        run: path
        for run, record in records.items()
        if record["results"] and (path := record["changed"] or rewritten.get(record["dependencies"]))
    }


def complete(plan: Plan, planner: Planner, executor: Executor) -> tuple[Plan, Records]:
    """If a file changes meanwhile, its runs are made once more. If it changes again, they fail."""
    began = time.time_ns() - 10**9  # File systems keep coarser time.
    records = executor.finish(plan.jobs)
    outdated = _outdated(records, executor.cache, began)
    if not outdated:
        return plan, records

    say(f"'{next(iter(outdated.values()))}' has changed during the sweep, so its runs are made again")
    executor.cache.look_again()
    plan = planner.plan()
    records = executor.finish(plan.jobs)
    for run, path in _outdated(records, executor.cache, began).items():
        records[run] = failure(f"'{path}' changed during the sweep")
        say(f"{run} failed: {records[run]['output']}")
    return plan, records
