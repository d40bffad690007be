"""What a run or a build took from the file system, and whether that still holds."""

import json
import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from files import content_digest, digest_of

# For each of the OBSERVERS: what it found at each path.
Dependencies = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class FileUse:
    dependencies: Dependencies
    changed: str | None  # A file that is no longer as it was when it was read.
    is_certain: bool  # Not if the attributes of a file have changed since the run asked for them.
    unseen_programs: list[str]  # Those that are linked statically, whose own files are not known.
    work_files: list[str]  # Files outside the run's own view that it wrote anew and read.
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


def _attributes(path: str) -> list[Any] | None:
    """A folder's time is left out, since it changes with every file that is made there."""
    try:
        status = os.stat(path)
        link = os.readlink(path) if os.path.islink(path) else None
    except OSError:
        return None
    return [status.st_mode, link, _version(path) if stat.S_ISREG(status.st_mode) else None]


OBSERVERS = {"read": _contents, "listed": _listing, "found": _attributes}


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
    reads, probes = (
        [(path_from(path), version) for path, *version in listed[key]] for key in ("read", "found")
    )
    # A file's contents say more than its time, which a rebuild changes even if they come out the same.
    contents = {path: _contents(path) for path, _ in reads}
    read_files = set(map(os.path.realpath, contents))
    probes = [(path, version) for path, version in probes if os.path.realpath(path) not in read_files]
    dependencies: Dependencies = {
        "read": contents,
        "listed": {path: _listing(path) for path in map(path_from, listed["listed"])},
        "found": {path: _attributes(path) for path, _ in probes}
        | dict.fromkeys(map(path_from, listed["missed"])),
    }

    # Versions are compared last, so that what has just been noted is of the version that the run had.
    return FileUse(
        dependencies,
        changed=next((path for path, version in reads if _version(path) != version), None),
        is_certain=all(_version(path) == version for path, version in probes if os.path.isfile(path)),
        unseen_programs=[path_from(path) for path in listed["unseen_programs"]],
        work_files=[path_from(path) for path in listed["work_files"]],
        written={Path(path_from(real)): Path(path_from(own)) for real, own in listed["written"].items()},
    )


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
