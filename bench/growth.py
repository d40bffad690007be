"""Checks that ten times the work takes at most twelve times the time and the memory."""

import functools
import shutil
import subprocess
from collections.abc import Callable

from harness import Measurement, Parapet, measure, report

GROWTH = "bench/programs/growth.cu"
QUEUES = "bench/programs/opencl_queues.c"
MOST_GROWTH = 12
VIOLATION = 66


def _program(parapet: Parapet, options: str, source: str, kind: str, count: int) -> Measurement:
    command = parapet.command(options, source, kind, count)
    return measure(command, parapet.repeats, exit_status=VIOLATION if kind == "violations" else 0)


def _large_kernel(parapet: Parapet, loops: int) -> Measurement:
    source, program = parapet.folder / "large.cu", parapet.folder / "large"
    body = "".join(f"  for (int i = 0; i < n; ++i) out[i + {loop}] += in[i];\n" for loop in range(loops))
    source.write_text(
        f"__global__ void large(const int *in, int *out, int n) {{\n{body}}}\n"
        "int main() { int *p; cudaMalloc(&p, 1 << 20); large<<<1, 1>>>(p, p, 3); }\n"
    )
    subprocess.run([parapet.tools / "parapet-cc", "-G", source, "-o", program], check=True)
    return measure(
        [str(parapet.tools / "parapet"), "run", "--protect", "bcoal", "--", str(program)], parapet.repeats
    )


def _sweep(parapet: Parapet, rows: int) -> Measurement:
    folder = parapet.folder / "sweep"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "rows.toml").write_text(
        f"grid.seeds = {list(range(rows))}\n"
        f"programs.p = {{ command = ['{parapet.program(GROWTH)}', 'launches', 2000] }}\n"
    )
    places = ["--cache", str(folder / "cache"), "--output", str(folder / "results")]
    return measure([str(parapet.tools / "parapet"), "sweep", str(folder / "rows.toml"), *places])


def report_growth(parapet: Parapet) -> None:
    """Each smaller size is large enough that the work, and not the start, takes most of its time."""
    program = functools.partial(_program, parapet)
    logging = "--protect gpushield --set gpushield.on_failure=log"
    cases: dict[str, tuple[Callable[[int], Measurement], int]] = {
        "live buffers": (functools.partial(program, "--protect gpushield", GROWTH, "buffers"), 2000),
        "streams": (functools.partial(program, "", GROWTH, "streams"), 3000),
        "OpenCL queues": (functools.partial(program, "", QUEUES, "queues"), 3000),
        "commands out of order": (functools.partial(program, "", QUEUES, "markers"), 3000),
        "logged violations": (functools.partial(program, logging, GROWTH, "violations"), 2000),
        "launches with --stats": (functools.partial(program, "--stats /dev/null", GROWTH, "launches"), 10000),
        "allocations of 256 MiB": (functools.partial(program, "", GROWTH, "allocations"), 3000),
        "loops under bcoal": (functools.partial(_large_kernel, parapet), 300),
        "rows of a sweep": (functools.partial(_sweep, parapet), 20),
    }
    for name, (run, size) in cases.items():
        small, large = run(size), run(10 * size)
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        met = max(time, memory) <= MOST_GROWTH
        report(f"{10 * size:,} {name}", f"{time:.1f}x time, {memory:.1f}x memory", f"<= {MOST_GROWTH}x", met)
