"""Fingerprints of what went into a run."""

from __future__ import annotations

import hashlib
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import stability

_PACKAGES = ["numpy", "scipy", "scikit-learn", "lightgbm", "pandas", "pyarrow", "narwhals"]
_CHUNK_BYTES = 2**20


def file_hash(path: Path) -> str:
    """Return the SHA-256 of a file, or of the files under a folder joined in the order of their names."""
    digest = hashlib.sha256()
    for part in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with part.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                digest.update(chunk)
    return digest.hexdigest()


def frame_hash(frame: Any) -> str:
    """Return a SHA-256 over a pandas or Dask frame's names and its rows' hashes."""
    from pandas.util import hash_pandas_object

    from stability.inputs.frames import is_dask

    digest = hashlib.sha256(repr(list(frame.columns)).encode())
    parts = (part.compute() for part in frame.partitions) if is_dask(frame) else [frame]
    for part in parts:
        digest.update(hash_pandas_object(part, index=False).to_numpy().tobytes())
    return digest.hexdigest()


def versions() -> dict[str, str]:
    packages = {package: version(package) for package in _PACKAGES}
    return {"stability": stability.__version__, "python": platform.python_version(), **packages}
