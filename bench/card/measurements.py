"""The parts of a record. Timings have the GPU to themselves, and verdicts are taken side by side."""

import re
import statistics
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .commands import CORES, Command, Deadline, NotMeasured
from .gpu import Gpu, Launch
from .programs import TWIN_ARCHITECTURE, Build, Selection, Twin
from .record import Record, Row

LARGER_SIZE = slice(1, None)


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


@dataclass(frozen=True)
class Recorder:
    gpu: Gpu
    programs: Path
    selection: Selection
    record: Record

    def program(self, build: str, name: str) -> Path:
        return Build(build, self.programs).program(name)

    def microbenchmarks(self, deadline: Deadline) -> None:
        """Each run is a process of its own, with memory of its own."""
        values: dict[tuple[str, str, str], list[float]] = defaultdict(list)
        for run in range(1, self.gpu.runs + 1):
            for group in self.selection.groups:
                with self.record.measuring(f"run {run} of the microbenchmarks for {group}"):
                    outcome = self.gpu.run([self.program("nvcc", "microbenchmarks"), group], deadline)
                    for name, value, unit in re.findall(r"^(\S.*?)  +(-?[\d.]+) (\S+)$", outcome.output, re.M):
                        values[group, name, unit].append(float(value))
                    if outcome.status != 0:
                        raise NotMeasured(f"the microbenchmarks ended with status {outcome.status}")

        for (group, name, unit), measured in values.items():
            row: Row = {"group": group, "name": name, "unit": unit, **spread(measured)}
            self.record.tables["microbenchmarks"].append(row)

    def time_workload(self, workload: str, build: str, deadline: Deadline) -> None:
        with self.record.measuring(f"the time of {workload} from {build}"):
            command: Command = [self.program(build, "workloads"), f"--time={self.gpu.runs}", workload]
            output = self.gpu.run(command, deadline).output
            times = [float(time) for time in re.findall(r"^kernels took ([\d.]+) us$", output, re.M)]
            result = re.search(r"^(PASS|FAIL.*)$", output, re.M)
            row: Row = {"workload": workload, "build": build, "result": result[0] if result else "none"}
            self.record.tables["workloads"].append(row | (spread(times) if times else {}))

    def workloads(self, deadline: Deadline) -> None:
        for workload in self.selection.sized_workloads():
            self.time_workload(workload, "nvcc", deadline)

    def software_checks(self, deadline: Deadline) -> None:
        """The same compiler builds both sides of the cost."""
        for workload in self.selection.sized_workloads(LARGER_SIZE):
            for build in ("parapet-cc", "bounds-soft"):
                self.time_workload(workload, build, deadline)

    def profile(self, workloads: list[str], caches: str, deadline: Deadline) -> None:
        for workload in workloads:
            with self.record.measuring(f"the counters of {workload} on {caches} caches"):
                command: Command = [self.program("nvcc", "workloads"), workload]
                for row in sums_by_kernel(self.gpu.profile(command, caches == "cold", deadline)):
                    self.record.tables["kernels"].append({"workload": workload, "caches": caches, **row})

    def warm_counters(self, deadline: Deadline) -> None:
        self.profile(self.selection.sized_workloads(), "warm", deadline)

    def cold_counters(self, deadline: Deadline) -> None:
        self.profile(self.selection.sized_workloads(LARGER_SIZE), "cold", deadline)

    def judge_twins(self, judge: str, finding_in: Callable[[Twin], str]) -> None:
        def verdict(twin: Twin) -> Row | None:
            with self.record.measuring(f"the verdict of {judge} on {twin.program} {twin.case}"):
                if self.gpu.architecture < TWIN_ARCHITECTURE:
                    raise NotMeasured("the twins need compute capability 8.0")
                finding = finding_in(twin)
                kind = twin.kind if twin.is_bad else "legal"
                return {"file": twin.file, "case": twin.case, "kind": kind, "judge": judge, "finding": finding}
            return None

        with ThreadPoolExecutor(min(CORES, 8)) as pool:
            self.record.tables["twins"].extend(filter(None, pool.map(verdict, self.selection.twins)))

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
