"""A run covers all of its processes, and keeps what it has when it is cut short."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

MODES = ["--functional", "--seed=0"]


@pytest.fixture(scope="module")
def descendants(compile_input):
    return compile_input(__file__, "descendants.cu")


@pytest.fixture(scope="module")
def long_runs(compile_input):
    return compile_input(__file__, "long_runs.cu")


def results():
    return json.loads(Path("run.json").read_text())


@pytest.fixture
def checked(parapet):
    def run(*command, status):
        return parapet("run", "--protect", "gpushield", "--stats", "run.json", "--", *command, status=status)

    return run


@pytest.mark.parametrize("how", ["execve", "spawn", "system", "orphan", "daemon", "_exit", "exec"])
def test_overflow_in_a_descendant(checked, descendants, how):
    checked(descendants, how, status=66)
    assert (results()["launches"], results()["partial"]) == (2, False)


def test_straggler_is_named(checked, descendants):
    assert f"({descendants} orphan)"[:60] in checked(descendants, "orphan", status=66).stderr


def test_opencl_client_with_an_empty_environment(checked, root):
    subprocess.run(["clang-22", root / "bench/programs/opencl_product.c", "-lOpenCL", "-w"], check=True)
    parapet_run = ["parapet", "run", "--functional", "--stats", "run.json", "--"]
    subprocess.run([*parapet_run, "env", "-i", "./a.out"], check=True)
    assert results()["launches"] == 1


def test_child_of_a_static_program_that_clears_the_environment(checked, descendants):
    Path("clear.c").write_text(
        "#include <unistd.h>\nint main(int c, char **v) { execve(v[1], v + 1, v + c); }"
    )
    subprocess.run(["clang-22", "-static", "clear.c", "-o", "clear"], check=True)
    checked("./clear", descendants, "overflow", status=66)


def test_shells_own_child_is_not_waited_for():
    subprocess.run(["bash", "-c", "exec parapet run -- true 2> >(cat > log)"], check=True, timeout=60)


def test_forks_do_not_repeat_queued_kernels(checked, descendants):
    checked(descendants, "forks", status=0)
    assert results()["launches"] == 4


def test_child_killed_with_work_queued_fails_the_run(checked, descendants):
    assert "none in what was checked; the run is partial" in checked(descendants, "killed", status=70).stderr
    assert results()["partial"] and "killed" in results()["unsupported"][0]


def test_child_terminated_when_idle_loses_nothing(checked, descendants):
    checked(descendants, "terminated-when-idle", status=0)
    assert (results()["launches"], results()["partial"]) == (2, False)


def interrupt(*words):
    command = ["parapet", "run", "--stats", "run.json", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as run:
        run.stdout.readline()
        os.killpg(run.pid, signal.SIGINT)
    assert results()["partial"]
    return run.returncode


@pytest.mark.parametrize("mode", MODES)
def test_control_c_keeps_the_kernels_before_it(long_runs, mode):
    assert interrupt(mode, "--", long_runs, "many") == 130
    assert [kernel["name"] for kernel in results()["kernels"][:3]] == ["brief"] * 3


@pytest.mark.parametrize("mode", MODES)
def test_control_c_keeps_what_a_running_kernel_has_found(long_runs, mode):
    logging = ["--protect", "gpushield", "--set", "gpushield.on_failure=log"]
    assert interrupt(mode, *logging, "--", long_runs, "one") == 66
    assert results()["launches"] == 1 and results()["warp_instructions"] > 0


def test_control_c_ends_stragglers():
    assert interrupt("--", "sh", "-c", "sleep 1000 > /dev/null & echo started") == 130


def test_closed_pipe_loses_no_results(long_runs):
    subprocess.run(
        f"parapet run --stats run.json -- {long_runs} chatter 2>&1 | head -1", shell=True, check=True
    )
    assert (results()["exit_status"], results()["launches"]) == (128 + signal.SIGPIPE, 1)


@pytest.mark.parametrize("redirection", [">", ">>"])
def test_stats_to_standard_output_append(redirection):
    script = (
        f"{{ echo before; parapet run --stats /dev/stdout -- echo during; echo after; }} {redirection} log"
    )
    subprocess.run(script, shell=True, check=True)
    before, during, *stats, after = Path("log").read_text().splitlines()
    assert (before, during, after) == ("before", "during", "after")
    assert json.loads("".join(stats))["format"] == 1


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_replaced_file_keeps_its_mode(parapet, mode):
    Path("run.json").touch()
    Path("run.json").chmod(mode)
    parapet("run", "--stats", "run.json", "--", "true")
    assert results()["warnings"] == [] and Path("run.json").stat().st_mode & 0o777 == mode
