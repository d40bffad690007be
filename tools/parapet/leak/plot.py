"""Draws the picture of `parapet leak`. Its arguments are a file of the results' `leak`, and the SVG file."""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE = "#0072b2"
RED = "#d55e00"
MOST_BINS = 40
STYLE = {
    "text.parse_math": False,  # A kernel's name is text, even between dollar signs.
    "svg.fonttype": "none",
    "svg.hashsalt": "parapet",  # The same results give the same file.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def draw_kernel(axes: Any, kernel: dict[str, Any]) -> None:
    """Each bin has a bar for the share of each class's samples."""
    classes = [kernel["samples"]["fixed"], kernel["samples"]["random"]]
    least = min(min(samples) for samples in classes)
    most = max(max(samples) for samples in classes)

    # Every bin covers the same whole number of cycles, and no sample lies on an edge.
    cycles_per_bin = (most - least) // MOST_BINS + 1
    edges = [start - 0.5 for start in range(least, most + cycles_per_bin + 1, cycles_per_bin)]
    axes.hist(
        classes,
        bins=edges,
        weights=[[1 / len(samples)] * len(samples) for samples in classes],
        color=[BLUE, RED],
        label=["the secret fixed", "random secrets"],
    )

    axes.set_title(f"{kernel['kernel']}: {kernel['verdict']}", loc="left", fontweight="bold")
    axes.set(xlabel="cycles", ylabel="repeats", ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(nbins=8, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(xmax=1))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def was_timed(kernel: dict[str, Any]) -> bool:
    return "samples" in kernel and all(kernel["samples"][name] for name in ("fixed", "random"))


def draw_times(kernels: list[dict[str, Any]]) -> Figure:
    """For each kernel, the distributions of its cycles with a fixed secret and with random ones."""
    timed = [kernel for kernel in kernels if was_timed(kernel)]
    figure = Figure(figsize=(8, 0.5 + 2.2 * len(timed)), layout="constrained")
    figure.suptitle("The share of repeats that took each time")

    for row, kernel in enumerate(timed, 1):
        draw_kernel(figure.add_subplot(len(timed), 1, row), kernel)
    return figure


def draw_correlations(leak: dict[str, Any]) -> Figure:
    """Figure 9 of the GhostLeg paper."""
    figure = Figure(figsize=(12, 6.6), layout="constrained")
    figure.suptitle(
        f"Correlation of time with the requests that each guess predicts, over {leak['samples']:,} samples."
        " The true byte is red."
    )
    figure.supxlabel("guess")
    figure.supylabel("correlation")

    panels = figure.subplots(4, 4, sharex=True, sharey=True).flat
    for position, true_byte in enumerate(leak["key"]):
        correlations = leak["correlations"][position]
        axes = panels[position]
        axes.set_title(f"key byte {position}", loc="left")
        axes.axhline(0, color="lightgrey", linewidth=0.8)
        axes.plot(correlations, ".", color=BLUE, markersize=3, gid=f"guesses-{position}")
        axes.plot(true_byte, correlations[true_byte], "o", color=RED, gid=f"true-byte-{position}")
    return figure


def main(results: str, picture: str) -> None:
    leak = json.loads(Path(results).read_bytes())
    with matplotlib.rc_context(STYLE):
        figure = draw_correlations(leak) if "correlations" in leak else draw_times(leak["kernels"])
        figure.savefig(picture, format="svg", metadata={"Date": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
