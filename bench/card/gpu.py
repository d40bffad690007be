"""What a record asks of a GPU, be it real or simulated."""

from dataclasses import dataclass
from typing import Protocol

from .commands import Command, Deadline, Outcome

# The status with which a checker says that it has found something.
FOUND = 66


@dataclass(frozen=True)
class Launch:
    kernel: str
    registers: int
    counters: dict[str, float]


class Gpu(Protocol):
    name: str
    architecture: int
    # How often to repeat a timing.
    runs: int
    timings_at_once: int
    checker: str

    def versions(self, deadline: Deadline) -> dict[str, str]:
        """Of the software that the measurements depend on."""

    def run(self, program: Command, deadline: Deadline) -> Outcome:
        """The program may end with 0, or with 1 for a wrong result or an error of CUDA's."""

    def profile(self, program: Command, cold: bool, deadline: Deadline) -> list[Launch]:
        """Every launch, on the caches that the program leaves; or each kernel's first, on empty caches."""

    def check(self, program: Command, deadline: Deadline) -> str:
        """The checker's first finding, or nothing."""
