"""A kernel that can never end is reported, and one that only waits for long is left to finish."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.parametrize("mode", ["--functional", "--seed=0"])
TIMED_OUT = 3


@pytest.fixture(scope="module")
def spins(compile_input):
    return compile_input(__file__, "spins.cu")


def line_marked(mark):
    lines = (Path(__file__).parent / "Inputs/spins.cu").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


@pytest.mark.parametrize("what", ["grid", "lock", "await"])
def test_report_has_the_line(parapet, spins, mode, what):
    errors = parapet("run", mode, "--", spins, what, status=TIMED_OUT).stderr
    assert re.search(rf"spins for ever.*warp 0, lanes [^\n]*spins.cu:{line_marked(what)}:", errors, re.S)
    # 28 SMs of 2,048 threads hold 112 blocks of 512.
    assert ("888 more blocks cannot start" in errors) == (what == "grid")


@pytest.mark.parametrize("what", ["counting", "tries", "scan", "idle"])
def test_other_endless_loops(parapet, spins, mode, what):
    assert "spins for ever" in parapet("run", mode, "--", spins, what, status=TIMED_OUT).stderr


def test_program_that_ignores_the_error_does_not_pass(parapet, spins, mode):
    assert "would never have ended" in parapet("run", mode, "--", spins, "ignored", status=70).stderr


def test_host_that_polls_gets_its_time(parapet, spins, mode):
    errors = parapet(
        "run", mode, "--set", "run.spin_seconds=1", "--", spins, "polled", status=TIMED_OUT
    ).stderr
    assert "has not released it in 1 s" in errors


@pytest.mark.parametrize(
    "what",
    [
        "resident-grid",
        "count-read",
        "count-out",
        "clock-out",
        "producer",
        "stream",
        "busy-stream",
        "copy",
        "thread",
    ],
)
def test_waits_that_end(parapet, spins, mode, what):
    parapet("run", mode, "--", spins, what)


def test_wait_for_another_gpu(parapet, spins, mode):
    parapet("run", mode, "--gpus", "2", "--set", "gpus.mode=separate", "--", spins, "device")
