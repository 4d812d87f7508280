"""Writes a `.ptxcap` file, which takes its name only when it is whole."""

import errno
import hashlib
import json
import os
import secrets
import zipfile
from pathlib import Path
from typing import Any, TypeAlias

from .. import _native
from .._arrays import Array

Json: TypeAlias = dict[str, Any]

VERSION = 1


def digest(data: bytes | Array) -> str:
    return hashlib.sha256(memoryview(data)).hexdigest()  # type: ignore[arg-type]


class CaptureFile:
    def __init__(self, path: Path) -> None:
        # Through a link, it is the linked file that is replaced.
        self._path = path.resolve()
        if self._path.exists() and not self._path.is_file():
            raise OSError(errno.EINVAL, "a capture needs a plain file", str(path))
        if not self._path.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "no such folder", str(path.parent))
        self._partial = self._path.with_name(f".{secrets.token_hex(8)}.partial")
        self._zip = zipfile.ZipFile(self._partial, "x")
        self._stored: set[str] = set()

    def store(self, data: bytes | Array) -> str:
        """Adds contents once, and returns their digest. Only text is worth packing."""
        name = digest(data)
        if name not in self._stored:
            self._stored.add(name)
            self._add(f"blobs/{name}", bytes(data), packs=isinstance(data, bytes))
        return name

    def finish(self, manifest: Json) -> None:
        text = json.dumps({"version": VERSION} | manifest, separators=(",", ":"))
        self._add("capture.json", text.encode(), packs=True)
        self._zip.close()
        # What the reader would refuse is refused now, while the GPU is still at hand.
        _native.Capture(self._partial)
        with self._partial.open("r+b") as file:
            os.fsync(file.fileno())
        self._partial.replace(self._path)

    def discard(self) -> None:
        try:
            self._zip.close()
        finally:
            self._partial.unlink(missing_ok=True)

    def _add(self, name: str, data: bytes, packs: bool) -> None:
        method = zipfile.ZIP_DEFLATED if packs else zipfile.ZIP_STORED
        # A `ZipInfo` has a fixed date, so that equal runs give equal files.
        self._zip.writestr(zipfile.ZipInfo(name), data, method)
