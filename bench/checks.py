"""What `parapet check` costs, with its default checks."""

import argparse
import shutil
import statistics
from collections.abc import Sequence

from harness import Measurement, Parapet, measure, report

# Workloads, at sizes at which starting takes a small part of the time.
SIZES = {"aes": 1048576, "bfs": 524288, "fft": 4194304, "gemm": 768, "histogram": 16777216, "hotspot": 2048}
SIZES |= {"lud": 1024, "relu": 16777216, "sgemm": 1024, "spmv": 1048576, "srad": 2048, "transpose": 4096}
PROGRAMS = {name: [f"examples/workloads/{name}.cu", str(size)] for name, size in SIZES.items()}
# These two do next to nothing on the host, so their ratios are those of the kernels alone.
STREAMED_MEGABYTES = 100
PROGRAMS["only arithmetic and loads"] = ["bench/programs/scaling.cu", "compute", "1200"]
PROGRAMS["only streaming"] = ["bench/programs/scaling.cu", "fill", str(STREAMED_MEGABYTES)]


def checked(parapet: Parapet, source: str, *arguments: object, options: Sequence[str] = ()) -> Measurement:
    return measure(parapet.command(list(options), source, *arguments, verb="check"), parapet.repeats)


def check(parapet: Parapet, args: argparse.Namespace) -> None:
    """The checks together, against an unchecked functional run and against Oclgrind's, on one core"""
    ratios = []
    for name, (source, *arguments) in PROGRAMS.items():
        # These two fill the cache of native code.
        measure(parapet.command("--functional --set run.compile=all", source, *arguments))
        checked(parapet, source, *arguments, options=["--set", "run.compile=all"])
        plain = parapet.time("--functional", source, *arguments).seconds
        ours = checked(parapet, source, *arguments).seconds
        ratios.append(ours / plain)
        report(name, f"{ours:.3f} s, {ratios[-1]:.2f}x the time", "<= 4x", ratios[-1] <= 4)
    mean = statistics.geometric_mean(ratios)
    report("geometric mean", f"{mean:.2f}x the time", "<= 4x", mean <= 4)

    megabytes = checked(parapet, *PROGRAMS["only streaming"]).megabytes
    ratio = megabytes / STREAMED_MEGABYTES
    report("peak memory, over the data touched", f"{megabytes:.0f} MB, {ratio:.2f}x", "<= 5x", ratio <= 5)

    oclgrind = args.oclgrind or shutil.which("oclgrind")
    if not oclgrind:
        report("against Oclgrind", "it is not installed")
        return

    client = "bench/programs/opencl_product.c"
    options = ["--num-threads", "1", "--data-races", "--uninitialized"]
    peer = measure([oclgrind, *options, parapet.program(client)]).seconds
    checked(parapet, client)  # This leaves the compiled kernel in the cache.
    ours = checked(parapet, client).seconds
    report(
        "against Oclgrind", f"{ours:.3f} s to {peer:.1f} s, {peer / ours:.0f}x", ">= 30x", peer / ours >= 30
    )
