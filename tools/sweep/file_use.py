"""What a run or a build took from the file system, and whether that still holds."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from files import content_digest, digest_of

# For "read", "listed" and "exists": what was so of each path.
Dependencies = dict[str, dict[str, str | bool | None]]


@dataclass(frozen=True)
class FileUse:
    dependencies: Dependencies
    changed: str | None  # A file that is no longer as it was when it was read.
    shared: list[str]  # Files outside the run's own view that it wrote and read.
    written: dict[Path, Path]  # Where each file is that it wrote in its view, by the path that it stands for.


def _listing(path: str) -> str | None:
    try:
        return digest_of(sorted(os.listdir(path)))
    except OSError:
        return None


def _contents(path: str) -> str | None:
    try:
        return content_digest(Path(path)) if os.path.isfile(path) else None
    except OSError:
        return "unreadable"  # A program may be executed without being read.


OBSERVERS = {"read": _contents, "listed": _listing, "exists": os.path.exists}


def _version(path: str) -> list[int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def read_file_use(folder: Path) -> FileUse:
    """From the list that `parapet` has left in the folder (tools/parapet/files/run_files.h)."""

    def path_from(text: str) -> str:
        return os.fsdecode(text.encode("latin-1"))

    listed = json.loads((folder / "files.json").read_bytes())
    reads = [(path_from(path), version) for path, *version in listed["read"]]
    dependencies: Dependencies = {
        "read": {path: _contents(path) for path, _ in reads},
        "listed": {path: _listing(path) for path in map(path_from, listed["listed"])},
        "exists": {path_from(path): key == "found" for key in ("found", "missed") for path in listed[key]},
    }
    # After the digests, so that each is of the version that was read.
    changed = next((path for path, version in reads if _version(path) != version), None)
    written = {Path(path_from(real)): Path(path_from(own)) for real, own in listed["written"].items()}
    return FileUse(dependencies, changed, [path_from(path) for path in listed["shared"]], written)


def still_hold(dependencies: Dependencies) -> bool:
    return all(
        OBSERVERS[kind](path) == then for kind, paths in dependencies.items() for path, then in paths.items()
    )


def rewritten_since(dependencies: Dependencies, nanoseconds: int) -> str | None:
    """A file that was read, and has been given other contents since that time.

    One that has differed for longer belongs to the node that made the run, as its system libraries do.
    """
    for path, then in dependencies["read"].items():
        if os.path.exists(path) and _contents(path) != then:
            parts = (Path(path), *Path(path).parents)
            times = [
                os.stat(path).st_ctime_ns,
                *(each.lstat().st_ctime_ns for each in parts if each.is_symlink()),
            ]
            if max(times) >= nanoseconds:
                return path
    return None
