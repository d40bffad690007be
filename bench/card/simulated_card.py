"""Parapet in a card's place: its results for the profiler, and GPUShield for the checker."""

import json
import tempfile
from pathlib import Path
from typing import Any

from .commands import CORES, Command, Deadline, NotMeasured, Outcome, run
from .gpu import FOUND, Launch


class SimulatedCard:
    # A simulation repeats exactly, whatever else the host is doing.
    runs = 1
    timings_at_once = CORES
    checker = "gpushield"

    def __init__(self, parapet: Path, machine: str, deadline: Deadline) -> None:
        self.parapet = parapet
        self.machine = machine
        self.name = f"Parapet's {Path(machine).stem}"
        listing = run([parapet, "list", "options", "--machine", machine], deadline).output
        options = dict(line.split()[:2] for line in listing.splitlines())
        self.architecture = int(options["gpu.compute_capability"])

    def command(self, *options: str | Path) -> Command:
        return [self.parapet, "run", "--machine", self.machine, *options, "--"]

    def results(self, options: list[str], program: Command, deadline: Deadline) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            stats = Path(folder, "stats.json")
            run([*self.command(*options, "--stats", stats), *program], deadline, (0, 1, FOUND))
            return json.loads(stats.read_text())

    def versions(self, deadline: Deadline) -> dict[str, str]:
        return {"parapet": run([self.parapet, "--version"], deadline).output.split()[1]}

    def run(self, program: Command, deadline: Deadline) -> Outcome:
        return run([*self.command(), *program], deadline, (0, 1, FOUND))

    def profile(self, program: Command, cold: bool, deadline: Deadline) -> list[Launch]:
        if cold:
            raise NotMeasured("Parapet does not empty its caches between kernels")
        return [
            Launch(
                kernel=launch["name"].partition("<")[0],
                registers=launch["registers"],
                counters={name: launch[name] for name in ("cycles", "warp_instructions")},
            )
            for launch in self.results([], program, deadline)["kernels"]
        ]

    def check(self, program: Command, deadline: Deadline) -> str:
        violations = self.results(["--functional", "--protect", "gpushield"], program, deadline)["violations"]
        return violations[0]["kind"] if violations else ""
