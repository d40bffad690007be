"""examples/xts as a project of its own, against an installed Parapet."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def installed(tmp_path_factory, build):
    """The prefix, the plug-in, and a program that overflows when it has an argument."""
    folder = tmp_path_factory.mktemp("plugins")
    prefix = folder / "prefix"
    (folder / "app.cu").write_text("""
        __global__ void copy(int *data, int to) { data[to] = data[0]; }
        int main(int argc, char **) {
          int *data;
          cudaMalloc(&data, 8);
          copy<<<1, 1>>>(data, argc);
          return cudaDeviceSynchronize();
        }""")
    for command in (
        ["cmake", "--install", build, "--prefix", prefix],
        ["cmake", "-S", prefix / "share/parapet/examples/xts", "-B", "xts", f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["cmake", "--build", "xts"],
        [prefix / "bin/parapet-cc", "-O2", "app.cu", "-o", "app"],
    ):
        subprocess.run(command, check=True, cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def beside_the_plugin(installed, in_own_folder, monkeypatch):
    monkeypatch.setenv("PATH", f"{installed}/prefix/bin:/usr/bin:/bin")
    shutil.copy(installed / "xts/libxts.so", ".")
    shutil.copy(installed / "app", ".")


def edit_plugin(pattern, replacement, name="libxts.so"):
    Path(name).write_bytes(re.sub(pattern, replacement, Path("libxts.so").read_bytes()))


def test_it_runs_beside_gpushield(parapet):
    options = ["--plugin", "libxts.so", "--plugin", "./libxts.so", "--protect", "xts,gpushield"]
    parapet("run", *options, "--stats", "s.json", "--", "./app")
    results = json.loads(Path("s.json").read_text())
    assert [each["path"] for each in results["configuration"]["plugins"]] == [
        str(Path("libxts.so").resolve())
    ]
    assert results["kernels"][0]["counters"]["xts.decrypted"] == results["counters"]["xts.decrypted"] > 0

    assert "out-of-bounds" in parapet("run", *options, "--", "./app", "overflow", status=66).stderr
    assert "xts" in parapet("compare", *options, "--", "./app").stdout
    assert "xts.aes_latency" in parapet("list", "options", "--plugin", "libxts.so").stdout


def test_it_works_for_opencl(parapet, root):
    subprocess.run(
        ["parapet-cc", root / "examples/workloads/opencl/gemm.cpp", "-lOpenCL", "-o", "cl"], check=True
    )
    parapet("run", "--plugin", "libxts.so", "--protect", "xts", "--stats", "s.json", "--", "./cl", "32")
    assert json.loads(Path("s.json").read_text())["counters"]["xts.decrypted"] >= 3 * 32 * 32 * 4 / 128


def test_what_cannot_be_loaded_is_refused_by_its_cause(parapet, installed):
    def refusal(*plugins):
        return parapet("run", *(f"--plugin={each}" for each in plugins), "--", "./app", status=2).stderr

    assert "No such file" in refusal("absent.so")
    for other in ("app", ".", installed / "app.cu"):
        assert "is no plug-in" in refusal(other)

    shutil.copy("libxts.so", "twin.so")
    assert re.search(
        r"twin.so .*option 'xts.aes_latency'.*counter .*protection 'xts'", refusal("libxts.so", "twin.so")
    )

    (version,) = re.findall(
        r'"(\w{64})"', (installed / "prefix/lib/parapet/interface_version.cpp").read_text()
    )
    edit_plugin(version.encode(), b"0" * 64, "old.so")
    assert "another version of Parapet" in refusal("old.so")


def test_a_sweep_runs_again_when_its_plugin_changes(parapet):
    Path("sub").mkdir()
    Path("sub/s.toml").write_text(
        'plugins = "../libxts.so"\nprograms.app.command = "../app"\ngrid.protections = "xts"'
    )

    def kept_runs():
        parapet("sweep", "sub/s.toml", "--cache", "kept")
        return len(list(Path("kept/runs").iterdir()))

    assert kept_runs() == kept_runs() == 1
    edit_plugin(b"Lines that came", b"Lines which got")
    assert kept_runs() == 2
