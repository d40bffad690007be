"""--slurm, against a real Slurm cluster of one node, which listens on loopback only."""

import contextlib
import getpass
import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pandas
import pytest

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=node Default=YES State=UP
PartitionName=secret Nodes=node Hidden=YES State=UP
"""


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm")
    text = CONFIGURATION.format(host="localhost", ports=free_ports(), user=getpass.getuser(), folder=folder)
    (folder / "slurm.conf").write_text(text)
    # It uses no control groups. Left to itself, slurmd would look for them, and for systemd to manage them.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as daemons:

        def start(*command):
            daemons.callback(daemons.enter_context(subprocess.Popen(command, cwd=folder)).terminate)

        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        subprocess.run(["/usr/sbin/mungekey", "--create", "--keyfile", folder / "key"], check=True)
        files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed", "log")]
        start("/usr/sbin/munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_for((folder / "munge.socket").exists)
        start("/usr/sbin/slurmctld", "-D")
        start("/usr/sbin/slurmd", "-D", "-N", "node")
        wait_for(lambda: output("sinfo", "--noheader", "--format=%T").strip() == "idle")
        yield
        output("scancel", "--me")


def test_array_gives_the_local_results(parapet, root):
    text = "$(touch attacked) `touch attacked` '\" %j\n#SBATCH --hold"
    Path("s.toml").write_text(f"""
        grid.protections = ["none", "sc128"]
        programs.relu = {{ source = "{root}/examples/workloads/relu.cu", flags = "-O2", args = "4096" }}
        programs.text.command = ["sh", "-c", 'printf %s "$1" > said', "sh", {json.dumps(text)}]
        programs.failing.command = "false"
    """)
    errors = parapet(
        "sweep", "s.toml", "--slurm", "--cache", "a 'b' $c %j", "--output", "far", status=1
    ).stderr
    assert "with 9 tasks" in errors and "3 of 9 runs failed" in errors
    assert [each.read_text() for each in Path("far").rglob("said")] == [text] and not list(
        Path().rglob("attacked")
    )
    parapet("sweep", "s.toml", "--output", "near", status=1)
    far, near = (pandas.read_csv(f"{each}/results.csv").drop(columns="seconds") for each in ("far", "near"))
    assert far.equals(near) and far.cycles[1] > far.cycles[0] > 0


def test_second_call_follows_the_first_ones_array(parapet):
    Path("s.toml").write_text(f"programs.p.command = ['sh', '-c', 'echo ran >> {Path.cwd()}/log']")
    with subprocess.Popen(
        ["parapet", "sweep", "s.toml", "--slurm", "--slurm-arg=--hold"], stderr=subprocess.PIPE, text=True
    ) as first:
        job = next(line for line in first.stderr if "submitted" in line).split()[3].rstrip(",")
        first.kill()
    with subprocess.Popen(
        ["parapet", "sweep", "s.toml", "--slurm"], stderr=subprocess.PIPE, text=True
    ) as second:
        assert f"job {job} is still at work" in next(line for line in second.stderr if " job " in line)
        output("scontrol", "release", job)
        second.communicate()
    assert second.returncode == 0 and Path("log").read_text() == "ran\n"


def test_refused_and_cancelled_jobs_are_reported(parapet):
    Path("s.toml").write_text("programs.p.command = 'true'")
    assert "partition" in parapet("sweep", "s.toml", "--slurm", "--slurm-arg=-pabsent", status=2).stderr
    with subprocess.Popen(
        ["parapet", "sweep", "s.toml", "--slurm", "--slurm-arg=--hold"], stderr=subprocess.PIPE, text=True
    ) as sweep:
        output("scancel", next(line for line in sweep.stderr if "submitted" in line).split()[3].rstrip(","))
        assert "ended without a result" in sweep.stderr.read()
    assert sweep.returncode == 1


def wrap(command, script, monkeypatch):
    """Puts a shell script in front of a Slurm command, which it has as $real."""
    Path("bin").mkdir(exist_ok=True)
    Path("bin", command).write_text(f"#!/bin/bash\nreal={shutil.which(command)}\n{script}\n")
    Path("bin", command).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")


# Longer than a sweep waits for the result of a job that has left the queue.
SLOW = "programs.p.command = 'sleep 9'"


def test_job_that_squeue_would_hide(parapet, monkeypatch):
    # Root sees hidden partitions whatever it asks, so this shows it only what another user would see.
    wrap(
        "squeue", '[[ " $* " == *" --all "* ]] || set -- "$@" --partition=main; exec $real "$@"', monkeypatch
    )
    monkeypatch.setenv("SQUEUE_PARTITION", "main")
    Path("s.toml").write_text(SLOW)
    parapet("sweep", "s.toml", "--slurm", "--slurm-arg=--partition=secret")


def test_job_on_another_cluster(parapet, monkeypatch):
    # Several clusters need an accounting daemon. These give the one cluster the name "far", as the manual pages say.
    wrap("sbatch", 'echo "$($real "${@/--clusters=far/--comment=far}");far"', monkeypatch)
    far = 'echo "CLUSTER: far"; exec $real "${@/--clusters=far/--local}"'
    wrap("squeue", f'if [[ " $* " == *" --clusters=far "* ]]; then {far}; fi', monkeypatch)
    Path("s.toml").write_text(SLOW)
    assert (
        "scancel --clusters=far" in parapet("sweep", "s.toml", "--slurm", "--slurm-arg=--clusters=far").stderr
    )


def test_failing_squeue_ends_the_wait_and_loses_nothing(parapet, monkeypatch):
    wrap(
        "squeue", 'if [[ -e down ]]; then echo "no controller" >&2; exit 1; fi; exec $real "$@"', monkeypatch
    )
    Path("s.toml").write_text("programs.p.command = 'true'")
    Path("down").touch()
    errors = parapet("sweep", "s.toml", "--slurm", "--slurm-arg=--hold", status=2).stderr
    assert "no controller" in errors and "the same command follows it again" in errors
    assert "cannot tell whether job" in parapet("sweep", "s.toml", "--slurm", status=2).stderr
    (job,) = output("/usr/bin/squeue", "--noheader", "--format=%F").split()
    output("scontrol", "release", job)
    Path("down").unlink()
    assert "submitted" not in parapet("sweep", "s.toml", "--slurm").stderr


@pytest.mark.parametrize("words", [["--array=0-99%1"], ["-a", "0-99%1"]])
def test_throttle_is_kept(parapet, words, tmp_path_factory):
    command = f"sh -ec 'mkdir $0; sleep 1; rmdir $0' {tmp_path_factory.mktemp('elsewhere')}/busy"
    Path("s.toml").write_text(f'grid.seeds = [1, 2]\nprograms.p.command = "{command}"')
    parapet("sweep", "s.toml", "--slurm", *(f"--slurm-arg={word}" for word in words))


def test_tasks_keep_their_files_apart(parapet):
    command = "sh -ec 'echo $$ > work; sleep 2; test $(cat work) = $$'"
    Path("s.toml").write_text(f'grid.seeds = [1, 2]\nprograms.p.command = "{command}"')
    assert "one at a time" not in parapet("sweep", "s.toml", "--slurm").stderr
    assert "the cache has 2" in parapet("sweep", "s.toml").stderr
