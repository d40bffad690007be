"""Sets a real card's record beside the same measurements of the machine that models it."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from .commands import Deadline
from .programs import Selection
from .record import read_table
from .recording import make_record
from .simulated_card import SimulatedCard

# The file in a record's folder that models its card. It may just extend a built-in machine.
MACHINE_FILE = "machine.toml"
# A simulation takes longer than the card did.
SECONDS = 2 * 3600


@dataclass(frozen=True)
class Difference:
    name: str
    card: float
    # None if Parapet could not measure it.
    simulated: float | None

    @property
    def error(self) -> float | None:
        return None if self.simulated is None else self.simulated / self.card - 1


def microbenchmarks_of(record: Path) -> dict[str, float]:
    """The group `device` only repeats what a machine file states, so agreement there would show nothing."""
    rows = read_table(record, "microbenchmarks")
    return {row["name"]: float(row["median"]) for row in rows if row["group"] != "device"}


def kernel_cycles_of(record: Path) -> dict[str, float]:
    """On the caches that the program leaves, as in a simulation."""
    rows = [row for row in read_table(record, "kernels") if row["caches"] == "warm"]
    return {f"{row['workload']} {row['kernel']}": float(row["cycles"]) for row in rows}


def differences(card: dict[str, float], simulated: dict[str, float]) -> list[Difference]:
    return [Difference(name, value, simulated.get(name)) for name, value in card.items() if value != 0]


def selection_of(record: Path) -> Selection:
    groups = dict.fromkeys(row["group"] for row in read_table(record, "microbenchmarks"))
    workloads = dict.fromkeys(row["workload"].partition("=")[0] for row in read_table(record, "kernels"))
    return Selection(list(groups), list(workloads), twins=[])


def compare(record: Path, parapet: Path) -> dict[str, list[Difference]]:
    """Simulates all that the record has of microbenchmarks and of kernels' cycles. It needs nvcc."""
    deadline = Deadline.after(SECONDS)
    gpu = SimulatedCard(parapet, str(record / MACHINE_FILE), deadline)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        parts = ["microbenchmarks", "warm-counters"]
        make_record(gpu, folder / "programs", selection_of(record), parts, folder, deadline)
        return {
            "microbenchmarks": differences(microbenchmarks_of(record), microbenchmarks_of(folder)),
            "kernels' cycles": differences(kernel_cycles_of(record), kernel_cycles_of(folder)),
        }
