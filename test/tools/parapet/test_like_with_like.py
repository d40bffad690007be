"""The runs of a comparison have the same machine beneath them, the same input, and no file in common."""

import json
import os
import subprocess
from pathlib import Path

import pytest

FREE_ENGINE = {
    "encryption.ideal_counters": "true",
    "encryption.ideal_macs": "true",
    "encryption.aes_latency": "0",
    "encryption.mac_latency": "0",
}
THREE_RUNS = ["compare", "--jobs", "3", "--protect", "none", "--protect", "none", "--"]


@pytest.fixture(scope="module")
def sampler(compile_input):
    return compile_input(__file__, "one_word_a_line.cu")


def test_engine_is_measured_against_whole_line_fills(parapet, sampler):
    settings = [f"--set={key}={value}" for key, value in FREE_ENGINE.items()]
    protections = ["--protect=sc128", "--protect=gpushield", "--protect=bmt"]
    table = parapet("compare", *settings, *protections, "--stats", "all.json", "--", sampler).stdout
    plain, sc128, _, _, whole_lines = json.loads(Path("all.json").read_text())["runs"]
    assert whole_lines["baseline_for"] == [1, 3] and whole_lines["configuration"]["protect"] == []
    sectors = [run["counters"]["dram.sectors_read"] for run in (plain, sc128, whole_lines)]
    assert sectors == pytest.approx([65536, 4 * 65536, 4 * 65536], rel=0.001)

    slowdowns = {line.split()[0]: line.split()[2] for line in table.splitlines()[1:6]}
    assert abs(float(slowdowns["sc128"][:-1])) < 2
    assert float(slowdowns["unprotected,l2.sectored=false"][:-1]) > 50


def test_machine_that_fills_whole_lines_needs_no_further_run(parapet, sampler):
    parapet(
        "compare", "--machine", "ghostleg-pascal", "--protect", "sc128", "--stats", "all.json", "--", sampler
    )
    assert len(json.loads(Path("all.json").read_text())["runs"]) == 2


def test_sweep_and_its_figure_use_the_same_baseline(parapet, sampler):
    settings = ", ".join(f"{key} = {value}" for key, value in FREE_ENGINE.items())
    Path("s.toml").write_text(f"""
        set = {{ {settings} }}
        programs.p.command = "{sampler}"
        figures = [{{ protect = "sc128" }}]
    """)
    printed = parapet("sweep", "s.toml").stdout
    plain, sc128, whole_lines = json.loads(Path("s-results/results.json").read_text())
    assert [row["baseline_row"] for row in (plain, sc128, whole_lines)] == [0, 2, 0]
    assert sc128["slowdown"] == sc128["cycles"] / whole_lines["cycles"] == pytest.approx(1, abs=0.02)
    assert whole_lines["slowdown"] > 1.5 and whole_lines["l2.sectored"] is False
    assert abs(float(printed.split("sc128")[1].split()[0])) < 2


def test_fault_reaches_only_the_runs_that_can_meet_it(parapet, sampler):
    attack = ["--set", "crypto.verify=true", "--set", "encryption.fault=data"]
    parapet("compare", *attack, "--protect", "sc128", "--stats", "all.json", "--", sampler, status=66)
    assert [run["exit_status"] for run in json.loads(Path("all.json").read_text())["runs"]] == [0, 66, 0]


@pytest.fixture
def work(monkeypatch):
    for name, text in {"work/old": "old\n", "work/data/deep/in": "in\n", "sibling/in": "beside\n"}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    Path("work/link").symlink_to("data/deep")
    monkeypatch.chdir("work")


@pytest.mark.parametrize(
    "script",
    [
        "echo $$ > new; sleep 0.3; test $(cat new) = $$",
        "echo $$ > old; sleep 0.3; test $(cat old) = $$",
        "echo $$ > $PWD/old; sleep 0.3; test $(cat old) = $$",
        "echo more >> old; test $(wc -l < old) = 2",
        "echo more >> link/in; test $(wc -l < data/deep/in) = 2",
        "echo more >> ../sibling/in; test $(wc -l < ../sibling/in) = 2",
        "cd data/deep; test ! -e memo && touch memo",
        "mkdir data/made; mv old data/made; rm -r data",
        "sed -i s/in/inn/ data/deep/in; grep -qx inn data/deep/in",
        "python3 -c \"open('data/deep/new', 'x')\"",
    ],
)
def test_runs_share_no_file(parapet, work, script):
    assert "one at a time" not in parapet(*THREE_RUNS, "sh", "-ec", script).stderr


def test_inputs_look_as_they_are(parapet, work):
    script = (
        "find . ../sibling -printf '%y %p %l\\n' | sort; cat data/*/in link/in; tar c data | tar tv | wc -l"
    )
    native = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=True).stdout
    parapet(*THREE_RUNS, "sh", "-ec", f'test "$({script})" = "$0"', native.strip())


def test_files_end_as_after_one_run(parapet, work):
    Path("old").chmod(0o640)
    parapet(*THREE_RUNS, "sh", "-ec", "echo more >> old; mkdir out; echo made > out/new")
    assert Path("old").read_text() == "old\nmore\n" and Path("old").stat().st_mode & 0o777 == 0o640
    assert Path("out/new").read_text() == "made\n" and sorted(os.listdir()) == ["data", "link", "old", "out"]


def test_work_file_with_an_absolute_path(parapet, work):
    script = 'echo $$ > "$0"; sleep 0.3; test $(cat "$0") = $$'
    assert "one at a time" in parapet(*THREE_RUNS, "sh", "-ec", script, Path("old").absolute()).stderr


@pytest.mark.parametrize(
    "script",
    [
        "seq 100000 | {} sh -c 'test $(wc -l) = 100000'",
        "yes | {} sh -c 'test $(head -3 | wc -l) = 3'",
        "seq 5 > file; (read -r first; {} sh -c 'test $(head -1) = 2') < file",
        "{} sh -c 'test $(wc -l < $0) = 100000' <(seq 100000)",
        "mkfifo open; {} true <> open",
    ],
)
def test_input_reaches_every_run(script):
    subprocess.run(["bash", "-c", script.format(" ".join(["parapet", *THREE_RUNS]))], check=True, timeout=60)
