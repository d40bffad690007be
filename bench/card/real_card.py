"""The machine's first NVIDIA GPU, with Nsight Compute and compute-sanitizer. Its settings are left alone."""

import csv
import os
import re
import shutil
from pathlib import Path

from .commands import Command, Deadline, NotMeasured, Outcome, run
from .gpu import FOUND, Launch

# Nsight Compute reads these in one pass, so it need not replay a kernel, which would disturb the caches.
ONE_PASS_METRICS = {
    "cycles": "gpc__cycles_elapsed.max",
    "nanoseconds": "gpu__time_duration.sum",
    "sm_active_cycles": "sm__cycles_active.sum",
    "busiest_sm_cycles": "sm__cycles_active.max",
    "warp_instructions": "sm__inst_executed.sum",
    "dram_sectors_read": "dram__sectors_read.sum",
    "dram_sectors_written": "dram__sectors_write.sum",
}
ALL_METRICS = ONE_PASS_METRICS | {
    "thread_instructions": "smsp__thread_inst_executed.sum",
    "warp_cycles": "sm__warps_active.sum",
    "shared_loads": "smsp__inst_executed_op_shared_ld.sum",
    "shared_stores": "smsp__inst_executed_op_shared_st.sum",
    "shared_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
    "l1_wavefronts": "l1tex__data_pipe_lsu_wavefronts.sum",
    "l1_sectors": "l1tex__t_sectors.sum",
    "l1_sector_hits": "l1tex__t_sectors_lookup_hit.sum",
    "l2_sectors_read": "lts__t_sectors_srcunit_tex_op_read.sum",
    "l2_sectors_written": "lts__t_sectors_srcunit_tex_op_write.sum",
    "l2_sector_hits": "lts__t_sectors_srcunit_tex_lookup_hit.sum",
    "l2_cycles": "lts__cycles_elapsed.max",
}
REGISTERS = "launch__registers_per_thread"
PASSES = "profiler__replayer_passes"


def parse_profile(log: str, metrics: dict[str, str]) -> list[Launch]:
    """Among other output, `ncu --csv --page raw` has a header, a row of units, and a row for each launch."""
    rows = list(csv.DictReader(line for line in log.splitlines() if line.startswith('"')))[1:]
    if not rows:
        raise NotMeasured("Nsight Compute profiled no kernel")

    def number(row: dict[str, str], metric: str) -> float:
        try:
            return float(row[metric].replace(",", ""))
        except (KeyError, ValueError):
            raise NotMeasured(f"Nsight Compute has no value for {metric}") from None

    return [
        Launch(
            kernel=row["Kernel Name"],
            registers=int(number(row, REGISTERS)),
            counters={name: number(row, metric) for name, metric in (metrics | {"passes": PASSES}).items()},
        )
        for row in rows
    ]


def parse_finding(output: str) -> str:
    """The first line of compute-sanitizer's first report, without its addresses."""
    lines = re.findall(r"^========= (?!COMPUTE-SANITIZER)(\S.*)", output, re.M)
    return re.sub(r"0x[0-9a-f]+", "ADDRESS", lines[0]) if lines else "a finding with no text"


def required(tool: str) -> str:
    if not (path := shutil.which(tool)):
        raise NotMeasured(f"{tool} is not on the PATH")
    return path


class RealCard:
    runs = 5
    timings_at_once = 1
    checker = "compute-sanitizer"

    def __init__(self, deadline: Deadline) -> None:
        # nvidia-smi counts by the bus, and ignores CUDA_VISIBLE_DEVICES.
        device = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
        query = ["--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader", f"--id={device}"]
        self.name, capability, self.driver = (
            run([required("nvidia-smi"), *query], deadline).output.strip().split(", ")
        )
        self.architecture = round(10 * float(capability))

        # parapet-cc's builds would take Parapet's runtime, if it is on this machine too.
        libraries = Path(required("nvcc")).resolve().parents[1] / "lib64"
        search_path = [str(libraries), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        self.environment = {
            "LD_LIBRARY_PATH": os.pathsep.join(search_path),
            "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
            "CUDA_MODULE_LOADING": "EAGER",
            "LC_ALL": "C",
        }

    def versions(self, deadline: Deadline) -> dict[str, str]:
        found = {"driver": self.driver}
        for tool in filter(shutil.which, ("nvcc", "ncu", "compute-sanitizer")):
            found[tool] = re.findall(r"\d+(?:\.\d+){2,}", run([tool, "--version"], deadline).output)[0]
        return found

    def run(self, program: Command, deadline: Deadline) -> Outcome:
        return run(program, deadline, (0, 1), self.environment)

    def profile(self, program: Command, cold: bool, deadline: Deadline) -> list[Launch]:
        metrics = ALL_METRICS if cold else ONE_PASS_METRICS
        # By default Nsight Compute would lock the card's clocks.
        command = [required("ncu"), "--clock-control", "none", "--pipeline-boost-state", "dynamic"]
        command += ["--cache-control", "all", "--kernel-id", ":::1"] if cold else ["--cache-control", "none"]
        command += ["--csv", "--page", "raw", "--print-units", "base", "--print-kernel-base", "function"]
        command += ["--metrics", ",".join([*metrics.values(), REGISTERS, PASSES])]
        return parse_profile(run([*command, *program], deadline, (0,), self.environment).output, metrics)

    def check(self, program: Command, deadline: Deadline) -> str:
        command = [required("compute-sanitizer"), "--tool", "memcheck", "--error-exitcode", str(FOUND)]
        command += ["--print-limit", "1", "--show-backtrace", "no"]
        outcome = run([*command, *program], deadline, (0, 1, FOUND), self.environment)
        if "Device not supported" in outcome.output:
            raise NotMeasured("compute-sanitizer does not support this device")
        if outcome.status != 0 and "ERROR SUMMARY" not in outcome.output:
            raise NotMeasured("compute-sanitizer gave no verdict")
        return "" if "ERROR SUMMARY: 0 errors" in outcome.output else parse_finding(outcome.output)
