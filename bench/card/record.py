"""A record is a folder: card.json says what was measured with what, and each table is a CSV file."""

import csv
import json
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .commands import NotMeasured

RECORDS = Path(__file__).resolve().parent / "records"
Row = dict[str, object]


class Record:
    def __init__(self, description: dict[str, object]) -> None:
        self.description = description
        self.tables: dict[str, list[Row]] = defaultdict(list)
        # For each reason, what is absent because of it.
        self.missing: dict[str, list[str]] = defaultdict(list)
        self.lock = threading.Lock()

    @contextmanager
    def measuring(self, what: str) -> Iterator[None]:
        """If the measurement cannot be made, the record says so, and the rest goes on."""
        try:
            yield
        except NotMeasured as reason:
            with self.lock:
                self.missing[str(reason)].append(what)

    def write(self, folder: Path) -> None:
        summary = {**self.description, "missing": self.missing}
        (folder / "card.json").write_text(json.dumps(summary, indent=2) + "\n")

        for name, rows in self.tables.items():
            if not rows:
                continue
            columns = dict.fromkeys(column for row in rows for column in row)
            with (folder / f"{name}.csv").open("w", newline="") as file:
                writer = csv.DictWriter(file, list(columns), lineterminator="\n")
                writer.writeheader()
                writer.writerows(rows)


def read_table(folder: Path, name: str) -> list[dict[str, str]]:
    """Empty if the record has no such measurements."""
    path = folder / f"{name}.csv"
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []
