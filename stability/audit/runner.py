"""Runs an audit: checks its settings, reads its inputs, and puts the findings in a report."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from stability.audit import provenance
from stability.audit.audit_file import read_settings
from stability.audit.places import at
from stability.audit.privacy import without_values
from stability.audit.result import FILES, Report
from stability.audit.settings import Settings
from stability.audit.sizes import build_sets
from stability.errors import InputError, StabilityWarning, warn
from stability.plain import plain
from stability.report import schema
from stability.report.saving import check_outputs
from stability.report.verdict import overall


def run(
    audit: str | PathLike[str] | Mapping[str, Any],
    *,
    data: Any = None,
    models: Mapping[str, Any] | None = None,
    sites: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    allow_pickle: bool = False,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Report:
    """Run an audit, and judge its gates.

    Parameters
    ----------
    audit : path or mapping
        An audit file, or a mapping with the same keys. Paths are relative to the file, and for a
        mapping to the working directory.
    data : frame, optional
        The held-out rows with their label, in place of the file that the audit names.
    models : mapping, optional
        Models by name, in any form that `evaluate` takes. Each replaces the audit's model of that name,
        or joins the others.
    sites : mapping, optional
        Frames of other sites' rows by name, which replace or join the audit's in the same way.
    out : path, optional
        A folder in which to write report.json, report.html and summary.md.
    allow_pickle : bool
        Whether to load pickle and joblib model files, which can run any code.
    n_jobs, progress
        As in `evaluate`. Neither changes a number.

    Returns
    -------
    Report
        A failed gate raises nothing: look at its `verdict` or `exit_status`.

    Raises
    ------
    InputError
        For a fault in the audit, which is found before any data is read, or in the data.
    """
    path = None if isinstance(audit, Mapping) else Path(audit)
    folder = path.parent if path else Path()
    settings = read_settings(audit if isinstance(audit, Mapping) else Path(audit))
    with at(path):
        settings.check_names([*settings.models, *(models or {})], [*settings.sites, *(sites or {})])
        sets = build_sets(settings)
        settings, files = _without_replaced(settings, data, models or {}, sites or {})
        paths = {key: folder / name for key, name in files.items()}
        for (role, name), file in paths.items():
            if not file.exists():
                raise InputError(
                    f"The file {file} for the {role}{f' {name!r}' if name else ''} does not exist."
                )
    inputs = [*paths.values(), *([path] if path else [])]
    if out is not None:
        check_outputs([Path(out, name) for name in FILES], inputs)

    # Imported only now, so that a fault in the audit shows at once.
    from stability.audit.findings import Findings
    from stability.audit.subjects import Subjects

    sources: dict[tuple[str, str | None], Any] = {
        **paths,
        **({} if data is None else {("data", None): data}),
        **{("model", name): model for name, model in (models or {}).items()},
        **{("site", name): frame for name, frame in (sites or {}).items()},
    }
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", StabilityWarning)
        subjects = Subjects(settings, sources, allow_pickle=allow_pickle, n_jobs=n_jobs, progress=progress)
        listed = [
            {
                "role": role,
                "name": name,
                "file": files.get((role, name)),
                "sha256": subjects.fingerprint(role, name),
            }
            for role, name in sorted(sources, key=lambda key: key[0])
        ]
        findings = Findings(subjects, sets)
    doubts = warn([*_unclaimed(caught, findings.doubts), *findings.doubts])

    contents = {
        "format_version": schema.FORMAT_VERSION,
        "title": settings.title,
        "verdict": overall(gate["verdict"] for gate in findings.sections["gates"]),
        "min_rows": settings.min_rows,
        **findings.sections,
        "warnings": doubts,
        "provenance": {
            "data_sha256": listed[0]["sha256"],
            "inputs": listed,
            "settings": settings.model_dump(exclude_none=True),
            "seed": settings.seed,
            "versions": provenance.versions(),
        },
    }
    report = Report(_finished(contents, subjects.names), inputs)
    if out is not None:
        report.write(out)
    return report


def _without_replaced(
    settings: Settings, data: Any, models: Mapping[str, Any], sites: Mapping[str, Any]
) -> tuple[Settings, dict[tuple[str, str | None], str]]:
    """Drop the entries that something in memory replaces, and list the files that remain."""
    if data is None and settings.data is None:
        raise InputError("The key 'data' is missing.")
    kept = {
        "data": settings.data if data is None else None,
        "models": {name: model for name, model in settings.models.items() if name not in models},
        "sites": {name: site for name, site in settings.sites.items() if name not in sites},
    }
    settings = settings.model_copy(update=kept)
    files: dict[tuple[str, str | None], str | None] = {
        ("data", None): settings.data,
        **{("model", name): model.file for name, model in settings.models.items()},
        **{("site", name): site.data for name, site in settings.sites.items()},
    }
    return settings, {key: file for key, file in files.items() if file is not None}


def _unclaimed(caught: list[warnings.WarningMessage], doubts: list[str]) -> Iterator[str]:
    """Yield our warnings that no result kept, and pass on those of other libraries."""
    for warning in caught:
        if not issubclass(warning.category, StabilityWarning):
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
        elif not any(str(warning.message) in doubt for doubt in doubts):
            yield str(warning.message)


def _finished(contents: dict[str, Any], names: list[object]) -> dict[str, Any]:
    for part in (contents, *contents["curves"], *contents["metrics"], *contents["differences"]):
        part["warnings"] = list(dict.fromkeys(without_values(doubt, names) for doubt in part["warnings"]))
    # Not `json_file.checked`: a report of ours that breaks the schema is our fault, and no bad input.
    return schema.Report.model_validate(plain(contents)).model_dump(mode="json")
