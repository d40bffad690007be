"""Gives each run an unprotected one on the same machine to be measured against."""

from collections.abc import Callable
from dataclasses import replace

from installation import Resolved
from model import Figure, Run, Series, Setup, Sweep

Resolve = Callable[[Setup], Resolved]


def _fair_series(series: Series, resolve: Resolve) -> Series:
    if not series.needs_baseline():
        return series
    settled = series.baseline_keys | set(resolve(series.baseline).baseline_options)
    changes = {
        key: text for key, text in resolve(series.setup).baseline_options.items() if key not in settled
    }
    return replace(series, baseline=series.baseline.with_options(changes))


def _fair_figure(figure: Figure, resolve: Resolve) -> Figure:
    return replace(figure, series=tuple(_fair_series(series, resolve) for series in figure.series))


def with_baselines(sweep: Sweep, resolve: Resolve) -> Sweep:
    """A protection may change the machine beneath it, as a memory engine makes the L2 fill whole lines.

    Its baseline then gets the same change. That is a further run, which is measured against the plain one.
    """
    asked = sweep.runs()
    fair = replace(sweep, grid=asked, figures=[_fair_figure(figure, resolve) for figure in sweep.figures])
    known = set(fair.runs())

    baselines: dict[Run, Run] = {}
    further: dict[Run, Run] = {}
    for run in asked:
        plain = Run(run.program, run.setup.unprotected(sweep.tuning))
        changed = Run(run.program, plain.setup.with_options(resolve(run.setup).baseline_options))
        if plain in known:
            further[changed] = plain
        if plain in known or changed in known:
            baselines[run] = changed
    return replace(fair, grid=list(dict.fromkeys([*asked, *further])), baselines=further | baselines)
