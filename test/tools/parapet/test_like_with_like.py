"""The runs of a comparison have the same machine beneath them, the same input, and no file in common."""

import json
import os
import shutil
import subprocess
import time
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
        "compare", "--set", "l2.sectored=false", "--protect", "sc128", "--stats", "all.json", "--", sampler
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


@pytest.mark.parametrize(
    "script",
    [
        "cd $0; test ! -e checkpoint; echo > checkpoint",
        "test ! -e $0/checkpoint; echo > $0/checkpoint",
        "echo new > old; grep -qx new $0/old; echo newer > $0/old; grep -qx newer old",
        "mkdir made; echo > $0/made/in; mkdir $0/more; echo > more/in; cp -p made/in $0/more/out; ls -l $0/more",
        "ls data; echo > $0/data/new; cat data/new; rm old; test ! -e $0/old; test -e $(mktemp $0/XXXXXX)",
        "cp /bin/true built; $0/built",
    ],
)
def test_absolute_and_relative_paths_name_the_same_files(parapet, work, script):
    assert parapet(*THREE_RUNS, "sh", "-ec", f"({script}) > /dev/null; pwd", os.getcwd()).stderr == ""


def test_log_with_an_absolute_path_is_shared(parapet, work):
    parapet(*THREE_RUNS, "sh", "-ec", "echo ran >> $0/log", os.getcwd())
    assert Path("log").read_text() == "ran\n" * 3


def test_work_file_outside_the_directory(parapet, work):
    script = 'echo $$ > "$0"; sleep 0.3; test $(cat "$0") = $$'
    assert "one at a time" in parapet(*THREE_RUNS, "sh", "-ec", script, Path.cwd().parent / "shared").stderr


def test_state_outside_the_directory_is_pointed_out(parapet, work):
    script = 'count=$(cat "$0"); echo "$count+" > "$0"'
    errors = parapet(*THREE_RUNS, "sh", "-ec", script, Path.cwd().parent / "sibling/in").stderr
    assert "each starts from what another has left there" in errors


def contents():
    listing = "find . -printf '%y %m %p %l\\n' | sort; grep -r . | sort"
    return subprocess.run(listing, shell=True, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    "script",
    [
        "mv data backup; mkdir -p data/deep; echo new > data/deep/in",
        "rm link; echo new > link",
        "rm old; mkdir old; echo new > old/in",
        "ln -s old alias; mkdir empty; chmod 700 data/deep/in",
    ],
)
def test_files_end_as_the_program_would_leave_them(parapet, work, script):
    shutil.copytree(".", "../native", symlinks=True)
    parapet(*THREE_RUNS, "sh", "-ec", script)
    compared = contents()
    os.chdir("../native")
    subprocess.run(["sh", "-ec", script], check=True)
    assert compared == contents()


@pytest.mark.parametrize("use, kept_aside", [("cat <> old", []), ("echo theirs >> old", ["old\ntheirs\n"])])
def test_edit_during_a_comparison_is_not_undone(work, use, kept_aside):
    started, go_on = Path.cwd().parent / "started", Path.cwd().parent / "go-on"
    script = f"{use}; touch {started}; until test -e {go_on}; do sleep 0.05; done"
    with subprocess.Popen(["parapet", "compare", "--jobs=1", "--protect=none", "--", "sh", "-ec", script]):
        while not started.exists():
            time.sleep(0.02)
        time.sleep(0.05)
        Path("old").write_text("mine\n")
        go_on.touch()
    assert Path("old").read_text() == "mine\n"
    assert [path.read_text() for path in Path().glob("parapet-files-*/**/old")] == kept_aside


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
