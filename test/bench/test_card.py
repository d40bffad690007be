"""./dev card, with Parapet in the card's place, and with scripts in place of NVIDIA's tools."""

import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))
from card.comparison import compare  # noqa: E402

ONLY = "--only=workloads/relu$|twins/twins/storeAfter$"


@pytest.fixture
def card(build, root):
    Path("build").mkdir()
    Path("build/bin").symlink_to(build / "bin")

    def run(*arguments, status=0):
        done = subprocess.run(
            [sys.executable, "-B", "-m", "card", "--build", "build", *arguments],
            env={**os.environ, "PYTHONPATH": str(root / "bench")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    return run


def table(name):
    return list(csv.DictReader(Path(f"record/{name}.csv").read_text().splitlines()))


def missing():
    return json.loads(Path("record/card.json").read_text())["missing"]


def test_parapet_is_recorded_and_compared_with_a_slower_machine(card, nvcc, build):
    machine = 'extends = "v100"\n[gpu]\ncompute_capability = 80\n'
    Path("own.toml").write_text(machine)
    card("--prepare", ONLY)
    parts = ["workloads", "checked-twins", "warm-counters", "software-checked-twins"]
    card("--simulate", "own.toml", "--output", "record", ONLY, *parts)

    assert [row["result"] for row in table("workloads")] == ["PASS", "PASS"]
    assert {(row["judge"], row["kind"]): row["finding"] for row in table("twins")} == {
        ("gpushield", "out-of-bounds"): "out-of-bounds",
        ("gpushield", "legal"): "",
        ("bounds-soft", "out-of-bounds"): "cudaErrorLaunchFailure",
        ("bounds-soft", "legal"): "",
    }
    small, large = table("kernels")
    assert int(large["warp_instructions"]) == 8 * int(small["warp_instructions"])

    # The smaller size fits into the L2, so only the larger would notice DRAM.
    Path("record/machine.toml").write_text(machine + "[dram]\nclock_mhz = 400\n")
    _, slowed = compare(Path("record"), build / "bin/parapet")["kernels' cycles"]
    assert slowed.card == int(large["cycles"])
    assert slowed.error > 0.5


PROFILE = r"""
echo "$@" >>ncu.log
for word; do [ "$last" = --metrics ] && metrics=$word; last=$word; done
echo '==PROF== Connected to process 1'
echo "\"ID\",\"Kernel Name\",\"$(echo "$metrics" | sed 's/,/","/g')\""
echo "\"\",\"\",\"$(echo "$metrics" | sed 's/[^,]*/cycle/g; s/,/","/g')\""
for id in 0 1; do echo "\"$id\",\"rectify\",$(echo "$metrics" | sed 's/[^,]*/"1;200"/g; s/;/,/g')"; done
"""
SANITIZE = r"""
echo '========= COMPUTE-SANITIZER'
case "$*" in
*-bad*) echo '========= Invalid __global__ write of size 4 bytes at 0x7f00'; echo '========= ERROR SUMMARY: 1 error'; exit 66 ;;
*) echo '========= ERROR SUMMARY: 0 errors' ;;
esac
"""
COMPILE = r"""
for output; do :; done
printf '#!/bin/sh\necho PASS\nfor time in 3 1 8; do echo "kernels took $time us"; done\n' >"$output"
chmod +x "$output"
"""


def install(name, script):
    path = Path("tools", name)
    path.write_text(f'#!/bin/sh\nif [ "$1" = --version ]; then echo "V13.0.88"; exit; fi\n{script}')
    path.chmod(0o755)


@pytest.fixture
def tools(monkeypatch):
    Path("tools").mkdir()
    monkeypatch.setenv("PATH", f"{Path('tools').absolute()}:/usr/bin:/bin")
    install("nvidia-smi", "echo 'NVIDIA A100, 8.0, 580.65.06'")
    install("nvcc", COMPILE)
    install("ncu", PROFILE)
    install("compute-sanitizer", SANITIZE)


def test_the_tools_output_is_recorded(card, tools):
    card("--output", "record", ONLY, "workloads", "checked-twins", "warm-counters", "cold-counters")

    assert {(row["median"], row["least"], row["most"]) for row in table("workloads")} == {
        ("3.0", "1.0", "8.0")
    }
    assert [(row["caches"], row["launches"], row["cycles"]) for row in table("kernels")] == [
        ("warm", "2", "2400"),
        ("warm", "2", "2400"),
        ("cold", "2", "2400"),
    ]
    assert [row["finding"] for row in table("twins")] == [
        "Invalid __global__ write of size 4 bytes at ADDRESS",
        "",
    ]
    assert all("--clock-control none" in line for line in Path("ncu.log").read_text().splitlines())


def test_what_cannot_be_measured_is_named_and_the_rest_is_kept(card, tools):
    install("ncu", "echo '==ERROR== ERR_NVGPUCTRPERM'; exit 1")
    install("compute-sanitizer", "echo '========= Error: Device not supported'; exit 1")
    parts = ["warm-counters", "checked-twins", "software-checks", "workloads"]
    card("--output", "record", ONLY, *parts, status=1)

    assert list(missing()) == [
        "ncu ended with status 1",
        "compute-sanitizer does not support this device",
        "there is no parapet-cc build, which ./dev card --prepare makes",
        "there is no bounds-soft build, which ./dev card --prepare makes",
    ]
    assert sorted(path.name for path in Path("record").iterdir()) == ["card.json", "workloads.csv"]


def test_a_tool_that_hangs_leaves_time_for_the_other_parts(card, tools):
    install("ncu", "exec sleep 600")
    start = time.monotonic()
    card("--output", "record", "--seconds", "10", ONLY, "warm-counters", "workloads", status=1)

    assert time.monotonic() - start < 300
    assert list(missing()) == ["there was no time left"]
    assert len(table("workloads")) == 2


def test_a_record_is_never_replaced(card, tools):
    Path("record").mkdir()
    Path("record/card.json").write_text("mine")
    assert "is not empty" in card("--output", "record", ONLY, status=2)
    assert Path("record/card.json").read_text() == "mine"


def test_a_failing_driver_gives_no_record(card, tools):
    install("nvidia-smi", "echo 'No devices were found'; exit 6")
    assert "there is no record" in card("--output", "record", status=2)
    assert not Path("record").exists()
