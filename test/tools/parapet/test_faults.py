"""Whatever happens to a run, its results are whole or absent, and say if they are partial."""

import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def app(compile_input):
    return compile_input(__file__, "processes.cu")


def results():
    return json.loads(Path("run.json").read_text())


def start(*words):
    process = subprocess.Popen(
        ["parapet", *words],
        stdout=subprocess.PIPE,
        start_new_session=True,
        env=os.environ | {"TMPDIR": os.getcwd()},
    )
    return process, int(process.stdout.readline())


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("mode", ["--functional", "--protect=gpushield"])
@pytest.mark.parametrize("what, launches", [("fork", 7), ("threads", 97)])
def test_forks_and_threads(parapet, app, mode, what, launches):
    parapet("run", mode, "--stats", "run.json", "--", app, what)
    assert (results()["launches"], results()["partial"]) == (launches, False)


@pytest.mark.parametrize("mode", ["--functional", "--protect=gpushield"])
def test_fork_while_another_thread_is_in_the_driver(parapet, app, mode):
    parapet("run", mode, "--stats", "run.json", "--", app, "fork-beside-thread")
    assert results()["launches"] > 10 and not results()["partial"]


def test_child_leaves_queued_work_to_its_parent(parapet, app):
    assert parapet("run", "--stats", "run.json", "--", app, "fork-with-work").stdout == "hello\n"
    assert (results()["launches"], results()["partial"]) == (2, False)


def test_child_that_skips_its_exit_handlers(parapet, app):
    parapet("run", "--stats", "run.json", "--", app, "fork-and-vanish")
    assert (results()["launches"], results()["partial"]) == (2, False)


def test_no_library_comes_from_the_working_directory(parapet, app):
    for name in ("libc.so.6", "libstdc++.so.6", "libcrypto.so.3"):
        Path(name).write_text("not a library")
    parapet("run", "--", app, "once")


def test_crash(parapet, app):
    assert "partial" in parapet("run", "--stats", "run.json", "--", app, "crash", status=139).stderr
    assert results()["partial"]


def test_control_c(app):
    run, _ = start("run", "--stats", "run.json", "--", app, "endless")
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait() == 130 and results()["partial"] and os.listdir() == ["run.json"]


def test_kill_leaves_the_old_results_and_no_program(app):
    Path("run.json").write_text("old")
    run, program = start("run", "--stats", "run.json", "--", app, "endless")
    run.kill()
    run.wait()
    deadline = time.monotonic() + 30
    while is_running(program):
        assert time.monotonic() < deadline
    assert Path("run.json").read_text() == "old"


def test_report_lost_to_a_full_disk(parapet, app):
    assert "partial" in parapet("run", "--stats", "run.json", "--", app, "full", status=70).stderr
    assert results()["partial"]


@pytest.mark.parametrize("name", ["run.json", "link.json"])
def test_results_that_do_not_fit(parapet, name):
    parapet("run", "--stats", "run.json", "--", "true")
    before = Path("run.json").read_text()
    Path("link.json").symlink_to("run.json")

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) - 1, len(before) - 1))

    run = subprocess.run(
        ["parapet", "run", "--stats", name, "--", "true"], preexec_fn=limit, capture_output=True, text=True
    )
    assert run.returncode == 2 and "0 kernels" in run.stderr and "cannot write" in run.stderr
    assert Path("run.json").read_text() == before and sorted(os.listdir()) == ["link.json", "run.json"]


def test_table_that_does_not_fit():
    with open("/dev/full", "w") as full:
        for topic in ("machines", "options"):
            assert (
                subprocess.run(["parapet", "list", topic], stdout=full, stderr=subprocess.PIPE).returncode
                == 2
            )


def test_many_runs_share_the_kernel_cache(root):
    subprocess.run(
        ["parapet-cc", root / "examples/workloads/opencl/gemm.cpp", "-lOpenCL", "-o", "gemm"], check=True
    )
    runs = [subprocess.Popen(["parapet", "run", "--", "./gemm", "32"]) for _ in range(8)]
    assert [run.wait() for run in runs] == [0] * 8
    cache = Path("cache/parapet/opencl")
    assert len(os.listdir(cache)) == 1 and cache.stat().st_mode & 0o077 == 0


def test_odd_names_stay_text(parapet, root):
    name = 'é "q" \\ <b>$x; 1'
    Path(name).mkdir()
    source = Path(name, "ü.cu")
    source.write_bytes((root / "examples/overflow.cu").read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    Path(name, "m.toml").write_bytes('Extends = "TitanX"\r\nL1.size = "48 KB"\r\n'.encode("utf-8-sig"))
    subprocess.run(["parapet-cc", "-O2", "-fparapet=bounds", source, "-o", f"{name}/app"], check=True)
    for machine, stats in (("titanx", "clean.json"), (f"{name}/m.toml", "run.json")):
        parapet(
            "run",
            "--machine",
            machine,
            "--protect",
            "GPUShield",
            "--stats",
            stats,
            "--trace",
            "trace.json",
            "--",
            f"{name}/app",
            name,
            status=66,
        )
    assert results()["command"] == [f"{name}/app", name]
    assert (results()["violations"][0]["file"], results()["violations"][0]["line"]) == (str(source), 6)
    assert results()["cycles"] == json.loads(Path("clean.json").read_text())["cycles"]
    assert json.loads(Path("trace.json").read_text())
