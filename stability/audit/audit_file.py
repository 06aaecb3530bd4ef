"""Reads an audit's settings from its file."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stability.audit.places import at
from stability.audit.settings import Settings
from stability.errors import InputError
from stability.report.validation import validated

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

LARGEST_FILE_BYTES = 2**20


def read_settings(audit: Path | Mapping[str, Any]) -> Settings:
    """Return the checked settings of an audit file, or of a mapping with the same keys."""
    if isinstance(audit, Mapping):
        return validated(Settings, dict(audit))
    with at(audit):
        return validated(Settings, _read_toml(audit))


def _read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > LARGEST_FILE_BYTES:
        raise InputError(f"An audit file may hold at most {LARGEST_FILE_BYTES // 2**20} MB.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not TOML saved as UTF-8. {error}") from error
