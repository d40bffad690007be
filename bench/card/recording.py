"""Makes a whole record: builds the programs, and gives each part its share of the time."""

import datetime
import time
from pathlib import Path

from .commands import Deadline
from .gpu import Gpu
from .measurements import PARTS, Recorder
from .programs import Selection, build_with_nvcc
from .record import Record


def make_record(
    gpu: Gpu, programs: Path, selection: Selection, parts: list[str], folder: Path, deadline: Deadline
) -> Record:
    """The folder is brought up to date after each part, so an interruption loses no more than one."""
    record = Record(
        {
            "card": gpu.name,
            "architecture": gpu.architecture,
            "date": datetime.date.today().isoformat(),
            "versions": gpu.versions(deadline),
            "runs": gpu.runs,
        }
    )
    build_with_nvcc(programs, gpu.architecture, selection, deadline.portion(0.5))

    recorder = Recorder(gpu, programs, selection, record)
    for index, name in enumerate(parts):
        measure, weight = PARTS[name]
        weight_left = sum(PARTS[later][1] for later in parts[index:])
        start = time.monotonic()
        measure(recorder, deadline.portion(weight / weight_left))
        record.write(folder)
        print(f"card: {name} took {time.monotonic() - start:.0f} s", flush=True)
    return record
