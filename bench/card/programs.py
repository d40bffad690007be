"""The programs that a record is made of, and how each is built."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .commands import CORES, Command, Deadline, NotMeasured, run

ROOT = Path(__file__).resolve().parents[2]
TWIN_FOLDER = ROOT / "test/protections/gpushield"
TWIN_FILES = ("twins", "origins", "members", "kinds")
# The twins use cp.async.
TWIN_ARCHITECTURE = 80

GROUPS = ("device", "units", "tensor", "latencies", "curves", "strides", "bandwidths", "copies", "launches")

# Each workload's usual size, and one with four to eight times the data or the work, for a large card.
SIZES = {
    "3dconv": (64, 128),
    "3mm": (192, 384),
    "aes": (16384, 131072),
    "atax": (1536, 4096),
    "backprop": (32768, 262144),
    "bfs": (65536, 524288),
    "bicg": (1536, 4096),
    "btree": (262144, 2097152),
    "fdtd-2d": (512, 1408),
    "fft": (262144, 2097152),
    "fir": (524288, 4194304),
    "floyd-warshall": (128, 256),
    "gemm": (256, 512),
    "gesummv": (1024, 2816),
    "hotspot": (512, 1408),
    "kmeans": (32768, 262144),
    "lud": (256, 512),
    "mvt": (1536, 4096),
    "pagerank": (65536, 524288),
    "relu": (1048576, 8388608),
    "spmv": (131072, 1048576),
    "srad": (512, 1408),
    "sssp": (32768, 262144),
    "streamcluster": (32768, 262144),
    "syr2k": (128, 256),
    "transpose": (2048, 4096),
}


@dataclass(frozen=True)
class Twin:
    """A bad program, or its legal twin."""

    file: str
    case: str
    kind: str
    is_bad: bool

    @property
    def program(self) -> str:
        return f"{self.file}-{'bad' if self.is_bad else 'legal'}"


@dataclass(frozen=True)
class Selection:
    groups: list[str]
    workloads: list[str]
    twins: list[Twin]

    def sized_workloads(self, which: slice = slice(None)) -> list[str]:
        """As their program takes them: gemm=256."""
        return [f"{name}={size}" for name in self.workloads for size in SIZES[name][which]]


def twins_of(file: str) -> list[Twin]:
    marks = re.findall(r"// ([a-z]\w+): ([a-z-]+)$", (TWIN_FOLDER / f"{file}.cu").read_text(), re.M)
    return [Twin(file, case, kind, is_bad) for case, kind in marks for is_bad in (True, False)]


def select(pattern: re.Pattern[str]) -> Selection:
    """The names to match are microbenchmarks/GROUP, workloads/NAME and twins/FILE/CASE."""
    twins = [twin for file in TWIN_FILES for twin in twins_of(file)]
    return Selection(
        groups=[group for group in GROUPS if pattern.search(f"microbenchmarks/{group}")],
        workloads=[name for name in SIZES if pattern.search(f"workloads/{name}")],
        twins=[twin for twin in twins if pattern.search(f"twins/{twin.file}/{twin.case}")],
    )


@dataclass(frozen=True)
class Build:
    """One compiler's programs, in a folder of their own."""

    name: str
    folder: Path

    def program(self, name: str) -> Path:
        path = self.folder / self.name / name
        if not path.exists():
            raise NotMeasured(f"there is no {self.name} build of {name}")
        return path


def compile_programs(
    build: Build, compiler: Callable[[int], Command], selection: Selection, deadline: Deadline
) -> None:
    """`compiler` gives the command for at least a given architecture. What fails to build is left out."""
    folder = build.folder / build.name
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.iterdir():
        old.unlink()

    steps: list[Command] = []
    if selection.groups:
        steps.append([*compiler(0), ROOT / "examples/microbenchmarks.cu", "-o", folder / "microbenchmarks"])
    for twin in {twin.program: twin for twin in selection.twins}.values():
        source = TWIN_FOLDER / f"{twin.file}.cu"
        options = ["-w", f"-DBAD={twin.is_bad:d}", f"-I{ROOT / 'runtime/include'}"]
        steps.append([*compiler(TWIN_ARCHITECTURE), *options, source, "-o", folder / twin.program])
    objects = [folder / f"{name}.o" for name in selection.workloads]
    for path in objects:
        steps.append([*compiler(0), "-c", ROOT / f"examples/workloads/{path.stem}.cu", "-o", path])

    def attempt(step: Command) -> None:
        try:
            run(step, deadline)
        except NotMeasured as reason:
            print(f"card: {Path(step[-1]).name} was not built: {reason}")

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(attempt, steps))
    if objects:
        attempt([*compiler(0), *objects, "-o", folder / "workloads"])
    for path in objects:
        path.unlink(missing_ok=True)


def build_with_nvcc(folder: Path, architecture: int, selection: Selection, deadline: Deadline) -> None:
    """With machine code for the card, and with the PTX and the shared runtime that Parapet needs."""

    def compiler(least: int) -> Command:
        return ["nvcc", "-O2", "-std=c++17", "-cudart", "shared", f"-arch=sm_{max(architecture, least)}"]

    compile_programs(Build("nvcc", folder), compiler, selection, deadline)


def build_beforehand(folder: Path, parapet_cc: Path, selection: Selection) -> None:
    """The builds that need Clang. They hold PTX for the oldest architecture, which any card's driver compiles."""

    def compiler_with(passes: str) -> Callable[[int], Command]:
        options = ["-O2", "-std=c++17", "-s", f"-fparapet={passes}"]
        return lambda least: [parapet_cc, *options, f"-arch=sm_{max(75, least)}"]

    hour = Deadline.after(3600)
    plain = Selection([], selection.workloads, [])
    checked = Selection([], selection.workloads, selection.twins)
    compile_programs(Build("parapet-cc", folder), compiler_with("none"), plain, hour)
    compile_programs(Build("bounds-soft", folder), compiler_with("bounds-soft"), checked, hour)
