"""The quick part of the comparison with nvcc: the families in which Clang's headers go wrong, and one of each other."""

import subprocess
import sys
from pathlib import Path

import pytest

QUICK = [
    r" __(ld|st)(ca|cg|cs|cv|lu|wb|wt)\((const )?(int|float4|unsigned char) \*",
    r" atomic(Min|Max|CAS)(_block|_system)?\((int|unsigned|long)",
    r" __nv_atomic_.*\(int\)$",
    r" __vi.*_u(32|16x2)\(",
    r"math_functions (powf?|tgamma|erfcxf|sincospi|fminf?|scalbln)\(",
    r" (__shfl_xor_sync|__reduce_add_sync)\((unsigned )?int, int",
    r" (tex2D|tex2Dgather|surf2Dwrite)<float4>",
    r" (double\(__int128|__int128\(float)",
]


@pytest.fixture
def compare(nvcc):
    def run(*arguments):
        command = [sys.executable, "-B", Path(__file__).with_name("compare.py"), *arguments]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=900)

    return run


def test_the_builds_agree(compare):
    done = compare("--only", "|".join(QUICK))
    total, *verdicts = done.stdout.splitlines()
    count = int(total.split()[1])
    assert [verdict.strip() for verdict in verdicts] == [f"{count} agree in every bit"], done.stdout
    assert count >= 80
    assert done.returncode == 0


def test_a_difference_is_found(compare):
    done = compare("--only", r"math_functions sinf\(", "--parapet-flags=--use_fast_math")
    assert "[differ] sinf(float): differs in" in done.stdout
    assert done.returncode == 1
