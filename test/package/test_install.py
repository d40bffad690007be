"""An installation works wherever it is put, and needs nothing of the build tree or the sources."""

import os
import subprocess
from pathlib import Path

import pytest


def output(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def packages(tmp_path_factory, build):
    folder = tmp_path_factory.mktemp("packages")
    output("cpack", "--config", build / "CPackConfig.cmake", "-B", folder)
    return folder


@pytest.fixture(params=["install", "tarball", "deb"])
def prefix(request, build, monkeypatch):
    if request.param == "install":
        output("cmake", "--install", build, "--prefix", "first")
        folder = Path("first")
    elif request.param == "tarball":
        output("tar", "xf", *request.getfixturevalue("packages").glob("*.tar.gz"))
        (folder,) = Path().glob("parapet-*")
    else:
        output("dpkg-deb", "--extract", *request.getfixturevalue("packages").glob("*.deb"), "files")
        assert os.listdir("files") == ["usr"]
        folder = Path("files/usr")
    moved = folder.rename("moved é").absolute()
    monkeypatch.setenv("PATH", f"{moved}/bin:/usr/bin:/bin")
    return moved


def test_it_works_by_itself(prefix, parapet, root, build):
    assert f"{prefix}/lib/parapet" in parapet("--version").stdout
    assert "an example compiles and runs" in parapet("doctor").stdout
    examples = prefix / "share/parapet/examples"
    output("parapet-cc", "-O2", "-fparapet=bounds,secrets,softvn", examples / "tokenise.cu", "-o", "app")
    assert (
        "PASS"
        in parapet("run", "--set", "host=softvn-cpu", "--protect", "softvn", "--", "./app", "50000").stdout
    )
    Path("s.toml").write_text(
        f'programs.cl = {{ source = "{examples}/workloads/opencl/gemm.cpp", flags = "-lOpenCL", args = "32" }}'
    )
    parapet("sweep", "s.toml")
    assert "gpushield" in parapet("reproduce", "--list").stdout

    for path in (Path("app"), *prefix.glob("bin/*"), *prefix.glob("lib/parapet/*.so*")):
        links = output("readelf", "--dynamic", path)
        assert f"{build}/" not in links and f"{root}/" not in links
    assert all(path.resolve().is_relative_to(prefix) for path in prefix.rglob("*"))
    # No loader looks in these, and none has a file of NVIDIA's.
    assert sorted(os.listdir(prefix)) == ["bin", "include", "lib", "share"]
    assert sorted(os.listdir(prefix / "lib")) == ["cmake", "parapet"] and os.listdir(prefix / "include") == [
        "parapet"
    ]
    assert not any(
        b"NVIDIA Corporation.  All rights" in path.read_bytes()
        for path in prefix.rglob("*")
        if path.is_file()
    )


@pytest.mark.parametrize("prefix", ["install"], indirect=True)
def test_find_package(prefix, root):
    Path("user.c").write_text("#include <parapet/secret.h>\nint main(void) { return 0; }\n")
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(User C)
        find_package(Parapet 0.1 REQUIRED)
        add_executable(user user.c)
        target_link_libraries(user PRIVATE Parapet::headers)
        add_custom_target(demo ALL
          COMMAND Parapet::cc "{root}/examples/saxpy.cu" -o saxpy
          COMMAND Parapet::parapet run -- ./saxpy
          COMMAND test -f "$<TARGET_FILE:Parapet::passes>" -a -f "${{Parapet_TOOLCHAIN_FILE}}" VERBATIM)
    """)
    output("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "every result is 7" in output("cmake", "--build", "out")


def test_doctor_says_what_is_missing(parapet, monkeypatch):
    monkeypatch.setenv("PARAPET_PYTHON", "absent")
    assert "missing  install python3-matplotlib" in parapet("doctor").stdout
    assert "PARAPET_PYTHON" in parapet("sweep", "s.toml", status=2).stderr
    monkeypatch.setenv("PARAPET_CUDA_ROOT", "absent")
    assert "MISSING  'absent' is not a CUDA toolkit" in parapet("doctor", status=1).stdout
    assert "MISSING" in parapet("--version").stdout
