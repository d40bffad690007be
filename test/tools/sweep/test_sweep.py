"""parapet sweep, as its users run it."""

import json
import os
import select
import signal
import subprocess
import time
from pathlib import Path

import pandas
import pytest

# Leaves a line in `log` for each run. Runs share a file that they append to by its absolute path.
LOGGED = """
[programs.logged]
command = ["sh", "-c", "echo ran >> HERE/log"]
inputs = "data"
"""


def write(text, name="s.toml"):
    Path(name).write_text(text.replace("HERE", os.getcwd()))
    Path("data").touch()


def runs_logged():
    return len(Path("log").read_text().split()) if Path("log").exists() else 0


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_grid_gives_the_numbers_of_parapet_run(parapet, root):
    subprocess.run(["parapet-cc", "-O2", root / "examples/workloads/relu.cu", "-o", "relu"], check=True)
    write("""
        programs.small = { command = "./relu 4096" }
        programs.large = { command = "./relu", args = [8192] }
        [grid]
        machines = ["titanx", "v100"]
        protections = ["none", "sc128"]
        options.l1.latency = [10, 90]
    """)
    parapet("sweep", "s.toml")
    table = pandas.read_csv("s-results/results.csv")
    assert len(table) == 24 and set(table.status) == {"ok"} and set(table["format"]) == {1}
    same = pandas.read_json("s-results/results.json")
    assert list(same.columns) == list(table.columns) and list(same.cycles) == list(table.cycles)

    parapet(*"run --machine v100 --protect sc128 --set l1.latency=90 --stats one.json -- ./relu 8192".split())
    one = json.loads(Path("one.json").read_text())
    _, row, base = table.query("program == 'large' and machine == 'v100' and `l1.latency` == 90").to_dict(
        "records"
    )
    assert (row["cycles"], row["encryption.reads"]) == (one["cycles"], one["counters"]["encryption.reads"])
    assert row["slowdown"] == pytest.approx(row["cycles"] / base["cycles"]) and row["slowdown"] > 1


def test_cache_follows_content(parapet):
    def new_runs(extra=""):
        before = runs_logged()
        write(extra + LOGGED)
        parapet("sweep", "s.toml")
        return runs_logged() - before

    assert [new_runs(), new_runs()] == [1, 0]
    assert new_runs('set.l1.size = "48 KB"') == 0  # The default, spelt out.
    assert new_runs('set.l1.size = "96KiB"') == 1
    Path("data").write_text("changed")
    assert [new_runs(), new_runs()] == [1, 0]
    for sms in (2, 3):
        Path("m.toml").write_text(f'extends = "titanx"\ngpu.sms = {sms}')
        assert [new_runs('machine = "m.toml"'), new_runs('machine = "m.toml"')] == [1, 0]
    for entry in Path("cache/parapet/sweeps/runs").iterdir():
        entry.write_text('{"form')
    assert new_runs() == 1
    assert Path("cache/parapet/sweeps").stat().st_mode & 0o077 == 0


def test_program_is_rebuilt_when_a_header_changes(parapet):
    Path("a b.h").write_text("#define STATUS 0\n")
    Path("app.c").write_text('#include "a b.h"\nint main(void) { return STATUS; }\n')
    write('programs.app.source = "app.c"')
    parapet("sweep", "s.toml")
    assert "the cache has 1" in parapet("sweep", "s.toml").stderr
    Path("a b.h").write_text("#define STATUS 3\n")
    parapet("sweep", "s.toml", status=1)
    assert pandas.read_csv("s-results/results.csv").exit_status[0] == 3


def test_failures_stop_nothing_and_are_tried_again(parapet):
    Path("broken.c").write_text("not C")
    write("""
        timeout = 3
        programs.broken.source = "broken.c"
        programs.slow.command = "sleep 1000"
        programs.flaky.command = "test -e mended"
        programs.fine.command = "touch {scratch}/output"
    """)
    assert "3 of 4 runs failed" in parapet("sweep", "s.toml", status=1).stderr
    assert list(pandas.read_csv("s-results/results.csv").status) == ["failed", "failed", "failed", "ok"]
    Path("mended").touch()
    assert "2 of 4 runs failed" in parapet("sweep", "s.toml", status=1).stderr


def test_violation_is_a_result(parapet, root):
    write(f'grid.protections = "gpushield"\nprograms.bad.source = "{root}/examples/overflow.cu"')
    assert "out-of-bounds" in parapet("sweep", "s.toml", status=66).stderr
    assert "the cache has 1" in parapet("sweep", "s.toml", status=66).stderr
    assert pandas.read_csv("s-results/results.csv").violations[0] == 1


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_killed_sweep_resumes(parapet, ending):
    write("""
        grid.seeds = [1, 2, 3, 4]
        programs.p.command = ["sh", "-c", "echo ran >> HERE/log; test $(wc -l < HERE/log) != 3 || exec sleep 1000"]
    """)
    with subprocess.Popen(["parapet", "sweep", "s.toml", "--jobs", "1"], start_new_session=True) as sweep:
        wait_for(lambda: runs_logged() == 3)
        os.kill(sweep.pid, ending) if ending == signal.SIGTERM else os.killpg(sweep.pid, ending)
    assert sweep.returncode == (-ending if ending == signal.SIGKILL else 128 + ending)
    assert not Path("s-results/results.csv").exists()
    assert "4 runs, of which the cache has 2" in parapet("sweep", "s.toml").stderr
    assert runs_logged() == 5


@pytest.mark.parametrize(
    "text, message",
    [
        ("format = 2\nfuture = 1", "format 1 only"),
        ("title = ", "line 1"),
        ("title =\u00a0'a'", "U+00A0 NO-BREAK SPACE"),
        ("title = \u201ca\u201d", "U+201C LEFT DOUBLE QUOTATION MARK"),
        pytest.param("set." + "a." * 2000 + "b = 1", "nested too deeply", id="deep"),
        ("titel = 'x'", "unknown key 'titel'; did you mean 'title'"),
        ("timeout = 'long'", "timeout takes a number"),
        ("grid.protections = ['none', 'sc182']", "did you mean 'sc128'"),
        ("grid.machines = []", "grid: machines is empty"),
        ("grid.gpus = [1, 1000000]", "1 to 32"),
        ("grid.options.l2.sise = [1]", "did you mean 'l2.size'"),
        ("programs.x.command = './absent'", "program 'x': cannot run './absent'"),
        ("programs.x = { command = 'true', inputs = '*.bin' }", "no input matches '*.bin'"),
        ("programs.x = { command = 'true', stdin = '.' }", "is a folder"),
        ("programs.x = { command = 'true', env = { 'A=B' = 'c' } }", "the name 'A=B'"),
        ("programs.x.args = '1'", "either a source or a command"),
        ("figures = [{ value = '{cycels}' }]", "did you mean 'cycles'"),
        ("figures = [{ value = 'open(1)' }]", "figure 1: series 1: 'open(1)' is none of"),
        ("figures = [{ name = '../up' }]", "letters, digits"),
        ("figures = [{ programs = 'loged' }]", "did you mean 'logged'"),
    ],
)
def test_bad_file_is_refused_before_any_run(parapet, text, message):
    write(text + LOGGED)
    errors = parapet("sweep", "s.toml", status=2).stderr
    assert errors.startswith("parapet: s.toml: ") and message in errors
    assert runs_logged() == 0


def test_unwritable_output_is_found_first(parapet):
    write(LOGGED)
    assert "data/results" in parapet("sweep", "s.toml", "--output", "data/results", status=2).stderr
    Path("s-results/results.csv").mkdir(parents=True)
    assert "results.csv' is in the way" in parapet("sweep", "s.toml", status=2).stderr
    assert runs_logged() == 0


def test_killed_sweep_leaves_no_run():
    write("""programs.p.command = ["sh", "-c", "exec 3> pipe; exec sleep 100"]""")
    os.mkfifo("pipe")
    with subprocess.Popen(["parapet", "sweep", "s.toml"]) as sweep, open("pipe") as pipe:
        sweep.kill()
        assert select.select([pipe], [], [], 60)[0], "the program still holds the pipe"


def test_fault_that_the_program_ignores(parapet):
    Path("wild.cu").write_text("__global__ void k(int *p) { *p = 0; }\nint main() { k<<<1, 1>>>(nullptr); }")
    write("programs.p.source = 'wild.cu'")
    assert "in kernel k" in parapet("sweep", "s.toml", status=1).stderr
    assert list(pandas.read_csv("s-results/results.csv").status) == ["failed"]


def test_file_as_people_save_it(parapet):
    folder = Path("mes données")
    folder.mkdir()
    text = 'Format = 1\n[Programs.App]\nCommand = "true"\n[GRID]\nMachines = "V100"\noptions."L1.Size" = "64 KB"\n'
    (folder / "é.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    parapet("sweep", folder / "é.toml")
    row = pandas.read_csv("é-results/results.csv").iloc[0]
    assert (row.program, row.machine, row["l1.size"]) == ("App", "v100", 65536)
