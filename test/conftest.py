import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("PARAPET_BUILD_DIR", ROOT / "build"))


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BUILD / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0:handle_segv=0:" + os.environ.get("ASAN_OPTIONS", ""))
    monkeypatch.setenv("TSAN_OPTIONS", "handle_segv=0:die_after_fork=0:" + os.environ.get("TSAN_OPTIONS", ""))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("MPLCONFIGDIR", str(BUILD / "test" / "cache" / "matplotlib"))


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def toolkit():
    """The folder of the CUDA toolkit that parapet-cc uses."""
    return subprocess.check_output([BUILD / "bin/parapet-cc", "--print-cuda-path"], text=True).strip()


@pytest.fixture
def nvcc(toolkit, monkeypatch):
    """Puts nvcc on the PATH."""
    if not Path(toolkit, "bin/nvcc").exists():
        pytest.skip("the toolkit has no nvcc")
    monkeypatch.setenv("PATH", f"{toolkit}/bin:{os.environ['PATH']}")


@pytest.fixture
def parapet():
    def run(*arguments, status=0):
        done = subprocess.run(["parapet", *map(str, arguments)], capture_output=True, text=True, timeout=600)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def compile_input(tmp_path_factory):
    """Builds a source from the Inputs folder beside a test's file."""

    def compile_(test_file, name, *flags):
        program = tmp_path_factory.mktemp("app") / Path(name).stem
        source = Path(test_file).parent / "Inputs" / name
        subprocess.run([BUILD / "bin/parapet-cc", "-O2", *flags, source, "-o", program], check=True)
        return program

    return compile_
