"""Finished runs and built programs, kept by the content of all that made them."""

import json
import os
from pathlib import Path
from typing import Any

from files import read_json, write_whole

FORMAT = 1
Record = dict[str, Any]


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "parapet" / "sweeps"


class Cache:
    """Many sweeps, on many machines, may share one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.programs, self.scratch, self._runs = (
            self.folder / name for name in ("programs", "scratch", "runs")
        )
        for each in (self.programs, self.scratch, self._runs):
            each.mkdir(exist_ok=True)

    def _path(self, key: str, failed: bool) -> Path:
        return self._runs / f"{key}{'.failed' * failed}.json"

    def load(self, key: str, failed: bool = False) -> Record | None:
        record = read_json(self._path(key, failed))
        return record if isinstance(record, dict) and record.get("format") == FORMAT else None

    def store(self, key: str, record: Record) -> None:
        """A failure is kept apart, so that the next sweep tries again."""
        write_whole(self._path(key, record["status"] == "failed"), json.dumps({"format": FORMAT, **record}))

    def forget_failure(self, key: str) -> None:
        self._path(key, True).unlink(missing_ok=True)
