"""Files that are whole or absent, and digests of their contents."""

import contextlib
import functools
import hashlib
import json
import os
import shutil
import stat
import uuid
from pathlib import Path
from typing import Any


def write_whole(path: Path, contents: str | bytes | Path, mode: int | None = None) -> None:
    """A Path gives that file's contents. Without a `mode`, a file that is replaced keeps its own."""
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        if mode is None and path.exists():
            mode = stat.S_IMODE(path.stat().st_mode)
        with draft.open("xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            if isinstance(contents, Path):
                with contents.open("rb") as source:
                    shutil.copyfileobj(source, file)
            else:
                file.write(contents.encode(errors="replace") if isinstance(contents, str) else contents)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def read_json(path: Path) -> Any:
    """None if it is absent or damaged."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@functools.cache
def _file_digest(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_digest(path: Path) -> str | None:
    """Of a file, or of all the files under a folder. None if there is neither."""
    if os.path.isdir(path):
        inside = (each for each in sorted(path.rglob("*")) if each.is_file())
        return digest_of({str(each.relative_to(path)): content_digest(each) for each in inside})
    if not os.path.isfile(path):
        return None
    status = path.stat()
    return _file_digest(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
