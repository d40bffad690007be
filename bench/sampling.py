"""Sampled runs against full ones."""

import argparse
import json
import statistics
from dataclasses import dataclass

from harness import Parapet, measure, report

# Bundled workloads at sizes that take about a minute: three of many launches, and one of many waves.
LONG_WORKLOADS = {"floyd-warshall": 512, "gaussian": 512, "3dconv": 448, "hotspot": 6144}
PROTECTION = "sc128"


@dataclass(frozen=True)
class TimedRun:
    seconds: float
    cycles: int
    error_cycles: int


def timed_run(parapet: Parapet, name: str, *options: str) -> TimedRun:
    stats = parapet.folder / "stats.json"
    words = [*options, "--stats", str(stats)]
    seconds = measure(parapet.command(words, f"examples/workloads/{name}.cu", LONG_WORKLOADS[name])).seconds
    results = json.loads(stats.read_text())
    return TimedRun(seconds, results["cycles"], results.get("sampled", {}).get("error_cycles", 0))


def sampling(parapet: Parapet, _: argparse.Namespace) -> None:
    """--sample against a full run, on one core, unprotected and under sc128"""
    gains = []
    for name in LONG_WORKLOADS:
        cycles = []
        for protection in ("none", PROTECTION):
            full = timed_run(parapet, name, "--protect", protection)
            sampled = timed_run(parapet, name, "--protect", protection, "--sample")
            gains.append(full.seconds / sampled.seconds)
            cycles.append((full.cycles, sampled.cycles))

            error, stated = sampled.cycles / full.cycles - 1, sampled.error_cycles / sampled.cycles
            report(f"{name}, {protection}", f"{full.seconds:.0f} s, {gains[-1]:.1f}x as quick")
            report("  cycles", f"{error:+.1%}, stated {stated:.1%}", "within 3%", abs(error) <= 0.03)

        cost, estimate = (protected / plain - 1 for plain, protected in zip(*cycles, strict=True))
        report("  cost", f"{estimate:.1%} for {cost:.1%}", "within 1 point", abs(estimate - cost) <= 0.01)

    mean = statistics.geometric_mean(gains)
    report("geometric mean", f"{mean:.1f}x as quick", ">= 10x", mean >= 10)
