"""The parts of a record. A timing has a real card to itself, and verdicts are taken side by side."""

import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .commands import CORES, Command, Deadline, NotMeasured
from .gpu import Gpu, Launch
from .programs import HOPPER_ARCHITECTURE, HOPPER_GROUP, TWIN_ARCHITECTURE, Selection, Twin
from .record import Record, Row

Item = TypeVar("Item")


def spread(values: list[float]) -> Row:
    return {"median": round(statistics.median(values), 3), "least": min(values), "most": max(values)}


def sums_by_kernel(launches: list[Launch]) -> list[Row]:
    by_kernel: dict[str, list[Launch]] = defaultdict(list)
    for launch in launches:
        by_kernel[launch.kernel].append(launch)

    rows: list[Row] = []
    for kernel, own in by_kernel.items():
        sums = {name: round(sum(launch.counters[name] for launch in own)) for name in own[0].counters}
        rows.append({"kernel": kernel, "launches": len(own), "registers": own[0].registers, **sums})
    return rows


def side_by_side(count: int, measure: Callable[[Item], list[Row]], items: Iterable[Item]) -> list[Row]:
    with ThreadPoolExecutor(count) as pool:
        return [row for rows in pool.map(measure, items) for row in rows]


@dataclass(frozen=True)
class Recorder:
    gpu: Gpu
    programs: Path
    selection: Selection
    record: Record

    def program(self, build: str, name: str) -> Path:
        path = self.programs / build / name
        if not path.exists():
            advice = "" if build == "nvcc" else ", which ./dev card --prepare makes"
            raise NotMeasured(f"there is no {build} build{advice}")
        return path

    def run_group(self, group: str, run: int, deadline: Deadline) -> list[Row]:
        with self.record.measuring(f"run {run} of the microbenchmarks for {group}"):
            program = self.program("nvcc", group if group == HOPPER_GROUP else "microbenchmarks")
            outcome = self.gpu.run([program] if group == HOPPER_GROUP else [program, group], deadline)
            if outcome.status != 0:
                raise NotMeasured(f"they ended with: {outcome.output.splitlines()[-1]}")
            lines = re.findall(r"^(\S.*?)  +(-?[\d.]+) (\S+)$", outcome.output, re.M)
            return [
                {"group": group, "name": name, "unit": unit, "value": value} for name, value, unit in lines
            ]
        return []

    def microbenchmarks(self, deadline: Deadline) -> None:
        """Each run is a process of its own, with memory of its own."""
        is_hopper = self.gpu.architecture == HOPPER_ARCHITECTURE
        groups = [group for group in self.selection.groups if group != HOPPER_GROUP or is_hopper]
        runs = [(group, run + 1) for run in range(self.gpu.runs) for group in groups]

        values: dict[tuple[object, ...], list[float]] = defaultdict(list)
        for row in side_by_side(self.gpu.timings_at_once, lambda run: self.run_group(*run, deadline), runs):
            values[row["group"], row["name"], row["unit"]].append(float(str(row["value"])))
        for (group, name, unit), measured in values.items():
            self.record.tables["microbenchmarks"].append(
                {"group": group, "name": name, "unit": unit, **spread(measured)}
            )

    def time_workloads(self, workloads: list[str], builds: list[str], deadline: Deadline) -> None:
        def time_workload(case: tuple[str, str]) -> list[Row]:
            workload, build = case
            with self.record.measuring(f"the time of {workload} from {build}"):
                command: Command = [self.program(build, "workloads"), f"--time={self.gpu.runs}", workload]
                output = self.gpu.run(command, deadline).output
                result = re.search(r"^(PASS|FAIL.*)$", output, re.M)
                row: Row = {"workload": workload, "build": build, "result": result[0] if result else "none"}
                if times := re.findall(r"^kernels took ([\d.]+) us$", output, re.M):
                    row |= {"unit": "us", **spread([float(time) for time in times])}
                return [row]
            return []

        cases = itertools.product(workloads, builds)
        self.record.tables["workloads"] += side_by_side(self.gpu.timings_at_once, time_workload, cases)

    def workloads(self, deadline: Deadline) -> None:
        self.time_workloads(self.selection.at_both_sizes(), ["nvcc"], deadline)

    def software_checks(self, deadline: Deadline) -> None:
        """The same compiler builds both sides of the cost."""
        self.time_workloads(self.selection.at_larger_size(), ["parapet-cc", "bounds-soft"], deadline)

    def profile_workloads(self, workloads: list[str], caches: str, deadline: Deadline) -> None:
        def profile(workload: str) -> list[Row]:
            with self.record.measuring(f"the counters of {workload} on {caches} caches"):
                command: Command = [self.program("nvcc", "workloads"), workload]
                launches = self.gpu.profile(command, caches == "cold", deadline)
                return [{"workload": workload, "caches": caches, **row} for row in sums_by_kernel(launches)]
            return []

        self.record.tables["kernels"] += side_by_side(self.gpu.timings_at_once, profile, workloads)

    def warm_counters(self, deadline: Deadline) -> None:
        self.profile_workloads(self.selection.at_both_sizes(), "warm", deadline)

    def cold_counters(self, deadline: Deadline) -> None:
        self.profile_workloads(self.selection.at_larger_size(), "cold", deadline)

    def judge_twins(self, judge: str, finding_in: Callable[[Twin], str]) -> None:
        def verdict(twin: Twin) -> list[Row]:
            with self.record.measuring(f"the verdict of {judge} on {twin.program} {twin.case}"):
                if self.gpu.architecture < TWIN_ARCHITECTURE:
                    raise NotMeasured("the twins need compute capability 8.0")
                row: Row = {
                    "file": twin.file,
                    "case": twin.case,
                    "kind": twin.kind if twin.is_bad else "legal",
                }
                return [row | {"judge": judge, "finding": finding_in(twin)}]
            return []

        self.record.tables["twins"] += side_by_side(min(CORES, 8), verdict, self.selection.twins)

    def checked_twins(self, deadline: Deadline) -> None:
        def finding_in(twin: Twin) -> str:
            return self.gpu.check([self.program("nvcc", twin.program), twin.case], deadline)

        self.judge_twins(self.gpu.checker, finding_in)

    def software_checked_twins(self, deadline: Deadline) -> None:
        """A twin prints the error that it ends with, which tells a trap from a fault of the hardware's."""

        def finding_in(twin: Twin) -> str:
            outcome = self.gpu.run([self.program("bounds-soft", twin.program), twin.case], deadline)
            if not (error := re.search(r"^cuda[A-Z]\w+$", outcome.output, re.M)):
                raise NotMeasured("the twin did not say how it ended")
            return "" if error[0] == "cudaSuccess" else error[0]

        self.judge_twins("bounds-soft", finding_in)


Part = Callable[[Recorder, Deadline], None]

# Each part with its weight in the sharing of time. What one leaves over goes to those after it.
PARTS: dict[str, tuple[Part, float]] = {
    "microbenchmarks": (Recorder.microbenchmarks, 3),
    "workloads": (Recorder.workloads, 3),
    "software-checks": (Recorder.software_checks, 3),
    "checked-twins": (Recorder.checked_twins, 3),
    "warm-counters": (Recorder.warm_counters, 4),
    "cold-counters": (Recorder.cold_counters, 2),
    "software-checked-twins": (Recorder.software_checked_twins, 1),
}
