"""The temporary files of this process."""

from __future__ import annotations

import atexit
import hashlib
import os
import shutil
import tempfile
import threading
import weakref
from pathlib import Path


def remove(folder: Path, owner: int) -> None:
    """A forked child leaves its parent's files alone."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class Scratch:
    def __init__(self) -> None:
        self._roots: dict[int, Path] = {}

    def _root(self) -> Path:
        root = self._roots.get(os.getpid())
        if root is None or not root.is_dir():
            root = self._roots[os.getpid()] = Path(tempfile.mkdtemp(prefix="pywattlab-")).resolve()
            atexit.register(remove, root, os.getpid())
        return root

    def folder_for(self, holder: object) -> Path:
        """It lasts as long as `holder`."""
        folder = Path(tempfile.mkdtemp(dir=self._root()))
        weakref.finalize(holder, remove, folder, os.getpid())
        return folder

    def source(self, name: str, text: str) -> Path:
        """The same text gets the same path, so that the command reuses what it has compiled."""
        content = text.encode(errors="replace")
        file = self._root() / hashlib.sha256(content).hexdigest()[:16] / name
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            draft = file.with_name(f"draft.{threading.get_ident()}")
            draft.write_bytes(content)
            draft.replace(file)
        return file


scratch = Scratch()
