"""A report as the text of report.json, and back."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from stability.errors import InputError
from stability.report.schema import FORMAT_VERSION, Report
from stability.report.validation import validated

LARGEST_REPORT_BYTES = 100 * 2**20


def checked(report: Any) -> dict[str, Any]:
    """Check a report, and fill in the keys that it may leave out."""
    version = report.get("format_version") if isinstance(report, dict) else None
    if version != FORMAT_VERSION:
        raise InputError(
            f"Its format_version is {version!r}, and this release opens reports of version {FORMAT_VERSION}."
        )
    return validated(Report, report).model_dump(mode="json")


def read_report(path: Path) -> dict[str, Any]:
    """Read and check a report.json."""
    try:
        if path.stat().st_size > LARGEST_REPORT_BYTES:
            raise InputError(f"A report may hold at most {LARGEST_REPORT_BYTES // 2**20} MB.")
        return checked(json.loads(path.read_bytes()))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a report that can be opened. {error}") from error


def as_json(report: dict[str, Any]) -> str:
    return json.dumps(report, indent=1, allow_nan=False) + "\n"
