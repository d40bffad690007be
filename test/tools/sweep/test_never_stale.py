"""A sweep's cache follows all that a run or a build has used, and its results folder loses nothing."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

# It launches as many kernels as its parts add up to, so a row tells which versions of them it had.
APP = """
#include <cstdio>
#include <cstdlib>
#include <system.h>
#ifdef __CUDA_ARCH__
#include "device.h"
#endif
extern "C" int fromLibrary();
__global__ void read(int *out) {
#ifdef __CUDA_ARCH__
  *out = FROM_DEVICE;
#endif
}
int main() {
  int *cell, count = 0, fromFile = 0;
  cudaMalloc(&cell, sizeof count);
  read<<<1, 1>>>(cell);
  cudaMemcpy(&count, cell, sizeof count, cudaMemcpyDeviceToHost);
  if (FILE *file = std::fopen("count", "r")) std::fscanf(file, "%d", &fromFile);
  count += FROM_SYSTEM + fromLibrary() + fromFile + std::atoi(std::getenv("COUNT") ?: "0");
  while (--count > 0) read<<<1, 1>>>(cell);
}
"""
FLAGS = "-w -isystem first -isystem second -L. -lpart"


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def library(count, name="libpart.a"):
    write("part.c", f"int fromLibrary(void) {{ return {count}; }}")
    kind = "-lib" if name.endswith(".a") else "-shared"
    subprocess.run(["parapet-cc", kind, "-Xcompiler", "-fPIC", "part.c", "-o", name], check=True)


@pytest.fixture
def sources():
    write("app.cu", APP)
    write("device.h", "#define FROM_DEVICE 1")
    write("second/system.h", "#define FROM_SYSTEM 0")
    Path("first").mkdir()


def rows():
    return json.loads(Path("s-results/results.json").read_text())


@pytest.fixture
def sweep(parapet):
    """Gives each row's launches, and how many rows the cache had."""

    def run(*words):
        errors = parapet("sweep", "s.toml", *words).stderr
        return [row["launches"] for row in rows()], int(errors.split("the cache has ")[-1].split()[0])

    return run


def test_build_follows_headers_and_archives(sweep, sources):
    library(0)
    write("s.toml", f'programs.p = {{ source = "app.cu", flags = "{FLAGS}" }}')
    assert [sweep(), sweep()] == [([1], 0), ([1], 1)]
    write("device.h", "#define FROM_DEVICE 2")
    assert sweep() == ([2], 0)
    write("second/system.h", "#define FROM_SYSTEM 1")
    assert sweep() == ([3], 0)
    write("first/system.h", "#define FROM_SYSTEM 2")
    assert sweep() == ([4], 0)
    library(1)
    assert sweep() == ([5], 0)


@pytest.mark.parametrize("flags", ["-MMD -MP -c", "-MM -MF app.d"])
def test_makefile_rule_has_the_devices_headers(sources, flags):
    subprocess.run(["parapet-cc", *flags.split(), "-w", "-isystem", "second", "app.cu"], check=True)
    rule = Path("app.d").read_text().replace("\\\n", "").splitlines()[0].split()
    assert rule[:2] == ["app.o:", "app.cu"] and rule.count("device.h") == 1


@pytest.fixture
def app(sources, monkeypatch):
    library(0, "libpart.so")
    subprocess.run(["parapet-cc", "app.cu", *FLAGS.split(), "-o", "app"], check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{Path.cwd()}/first:{Path.cwd()}")


def test_run_follows_what_a_script_starts(sweep, app, monkeypatch):
    write("s.toml", "programs.p.command = 'sh -c ./app'")
    assert [sweep(), sweep()] == [([1], 0), ([1], 1)]
    library(1, "libpart.so")
    assert sweep() == ([2], 0)
    library(2, "first/libpart.so")
    assert sweep() == ([3], 0)
    write("count", "1")
    assert sweep() == ([4], 0)
    write("count", "2")
    assert sweep() == ([5], 0)
    monkeypatch.setenv("COUNT", "1")
    assert sweep() == ([6], 0)
    shutil.copy(shutil.which("true"), "app")
    assert sweep() == ([0], 0)


def test_another_shell_resumes_and_is_not_seen(sweep, monkeypatch):
    write("s.toml", """programs.p.command = ["sh", "-c", 'test -z "$SSH_TTY$TMUX_PANE$SLURM_JOB_ID"']""")
    sweep()
    for name in ("SSH_TTY", "TMUX_PANE", "SLURM_JOB_ID", "SHLVL", "TERM", "OLDPWD", "HOSTNAME"):
        monkeypatch.setenv(name, "other")
    assert sweep() == ([0], 1)
    assert sweep("--cache", "empty") == ([0], 0)


def test_directories_are_different_runs(sweep, app):
    write("few/count", "1")
    write("many/count", "5")
    write(
        "s.toml",
        "".join(f"programs.{x} = {{ command = '../app', directory = '{x}' }}\n" for x in ("few", "many")),
    )
    assert sweep() == ([2, 6], 0)


def sweep_and_change(change):
    """Calls `change` once the first run is done. Gives the sweep's messages."""
    with subprocess.Popen(
        ["parapet", "sweep", "s.toml", "--jobs", "1"], stderr=subprocess.PIPE, text=True
    ) as sweep:
        next(line for line in sweep.stderr if ": 1 of" in line)
        change()
        errors = sweep.stderr.read()
    assert sweep.returncode == 0, errors
    return errors


def test_file_that_changes_during_a_sweep(sweep, app):
    write("s.toml", "grid.seeds = [1, 2, 3]\nprograms.p.command = ['sh', '-c', 'sleep 1; ./app']")
    write("count", "1")
    assert "count' has changed during the sweep" in sweep_and_change(lambda: write("count", "2"))
    assert [row["launches"] for row in rows()] == [3, 3, 3]
    write("count", "1")
    assert sweep() == ([2, 2, 2], 0)


def test_machine_that_changes_during_a_sweep(sweep):
    def machine(latency):
        write("m.toml", f"extends = 'titanx'\nl2.latency = {latency}\n")

    machine(100)
    write("s.toml", "machine = 'm.toml'\ngrid.seeds = [1, 2, 3]\nprograms.p.command = 'sleep 1'")
    assert "m.toml' has changed during the sweep" in sweep_and_change(lambda: machine(900))
    machine(100)
    assert sweep()[1] < 3


@pytest.mark.parametrize(
    "question, change",
    [
        ("test -s f", "echo > f"),
        ("test -x f", "chmod +x f"),
        ("test f -nt g", "touch -d tomorrow f"),
        ("readlink l", "ln -sf g l"),
        ("ls d", "touch d/new"),
    ],
)
def test_run_follows_what_it_only_asks_about(sweep, question, change):
    subprocess.run("touch f g; ln -s f l; mkdir d", shell=True, check=True)
    write("s.toml", f"programs.p.command = ['sh', '-c', '{question}; true']")
    assert [sweep()[1], sweep()[1]] == [0, 1]
    subprocess.run(change, shell=True, check=True)
    assert sweep()[1] == 0


def test_static_program_is_cached_only_with_its_inputs(sweep):
    write("helper.c", "int main(void) {}")
    subprocess.run(["clang-22", "-static", "helper.c", "-o", "helper"], check=True)
    write("s.toml", "programs.p.command = 'sh -c ./helper'")
    assert [sweep()[1], sweep()[1]] == [0, 0]
    write("s.toml", "programs.p = { command = 'sh -c ./helper', inputs = 'helper.c' }")
    assert [sweep()[1], sweep()[1]] == [0, 1]


def test_row_is_small_unless_its_launches_are_asked_for(sweep, app):
    write("count", "1999")
    write("s.toml", "programs.p.command = './app'")
    sweep()
    (record,) = Path("cache/parapet/sweeps/runs").iterdir()
    assert record.stat().st_size < 4096 and rows()[0]["stats"] is None
    write("s.toml", "stats = true\nprograms.p.command = './app'")
    sweep()
    assert len(json.loads(Path("s-results", rows()[0]["stats"]).read_text())["kernels"]) == 2000


def test_runs_keep_their_files_apart(parapet):
    write("work", "mine\n")
    write(
        "run.sh", '#!/bin/sh -e\ncd "$(dirname "$0")"; echo $$ >> work; sleep 0.3; test $(wc -l < work) = 2'
    )
    Path("run.sh").chmod(0o755)
    write("s.toml", "grid.seeds = [1, 2, 3]\nprograms.p.command = './run.sh'")
    parapet("sweep", "s.toml", "--jobs", "3")
    kept = {Path("s-results", row["files"], "work").read_text() for row in rows()}
    assert len(kept) == 3 and Path("work").read_text() == "mine\n"


def test_runs_with_one_work_file_take_turns(parapet, tmp_path_factory):
    command = f"""sh -ec 'echo $$ > $0; sleep 0.3; test $(cat $0) = $$' {tmp_path_factory.mktemp("elsewhere")}/work"""
    write("s.toml", f'grid.seeds = [1, 2]\nprograms.p.command = "{command}"')
    assert "one at a time" in parapet("sweep", "s.toml", "--jobs", "2").stderr


def test_piped_input_reaches_every_run():
    program = """{ command = ["sh", "-c", "test $(wc -l) = 3"], stdin = "/dev/stdin" }"""
    write("s.toml", f"grid.seeds = [1, 2, 3]\nprograms.p = {program}")
    assert subprocess.run(["parapet", "sweep", "s.toml"], input=b"1\n2\n3\n").returncode == 0
    assert subprocess.run(["parapet", "sweep", "s.toml"], input=b"1\n2\n").returncode == 1


def test_fault_must_meet_a_protection(parapet):
    attack = "set = { crypto.verify = true, otp.fault = 'flip' }\nprograms.p.command = 'true'\n"
    write("s.toml", attack + "grid.protections = ['none', 'sc128']")
    assert "no protection to meet it" in parapet("sweep", "s.toml", status=2).stderr
    write("s.toml", attack + "grid.protections = ['none', 'otp-private']")
    parapet("sweep", "s.toml")
    assert [row["otp.fault"] for row in rows()] == ["none", "flip"]


PLAIN = "programs.p.command = 'true'\n"
FIGURE = PLAIN + "figures = [{ name = 'f', value = '1' }]"


@pytest.mark.parametrize("name", ["results.csv", "results.json", "report.html", "figures/f.svg"])
def test_users_file_is_not_replaced(parapet, name):
    write("s.toml", FIGURE)
    write(f"s-results/{name}", "mine")
    errors = parapet("sweep", "s.toml", status=2).stderr
    assert "was not written by a sweep" in errors and "runs done" not in errors
    assert Path("s-results", name).read_text() == "mine"


def test_edited_table_is_not_replaced(parapet):
    write("s.toml", PLAIN)
    parapet("sweep", "s.toml")
    write("s-results/results.csv", Path("s-results/results.csv").read_text() + "my notes")
    assert "has been changed" in parapet("sweep", "s.toml", status=2).stderr


@pytest.mark.parametrize("has_manifest", [True, False])
def test_own_outdated_files_are_removed(parapet, has_manifest):
    write("s.toml", FIGURE)
    parapet("sweep", "s.toml")
    write("s-results/notes", "mine")
    Path("s-results/results.csv").chmod(0o600)
    if not has_manifest:
        Path("s-results/.parapet-files.json").unlink()
    write("s.toml", PLAIN)
    parapet("sweep", "s.toml")
    assert sorted(os.listdir("s-results")) == [".parapet-files.json", "notes", "results.csv", "results.json"]
    assert Path("s-results/results.csv").stat().st_mode & 0o777 == 0o600
