"""What an audit returns."""

from __future__ import annotations

import copy
from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Any

from stability.report import json_file, markdown, text, verdict
from stability.report.saving import save

EXIT_STATUS = {None: 0, "pass": 0, "fail": 1, "inconclusive": 3}
FILES = ("report.json", "report.html", "summary.md")


class Report:
    """The findings of an audit.

    Attributes
    ----------
    verdict : {"pass", "fail", "inconclusive", None}
        The gravest of the gates' verdicts, or None if there are no gates.
    exit_status : int
        What ``stability run`` exits with: 0, 1 for "fail", or 3 for "inconclusive".
    gates : list of dict
        Each gate's verdict, limit and interval, in the order of the audit.
    warnings : tuple of str
        Doubts about the findings.
    """

    def __init__(self, contents: dict[str, Any], inputs: Collection[Path] = ()) -> None:
        self._contents = contents
        self._inputs = [path.absolute() for path in inputs]
        self.verdict: str | None = contents["verdict"]
        self.exit_status = EXIT_STATUS[self.verdict]
        self.gates: list[dict[str, Any]] = copy.deepcopy(contents["gates"])
        self.warnings: tuple[str, ...] = tuple(contents["warnings"])

    def to_dict(self) -> dict[str, Any]:
        """Return what report.json holds."""
        return copy.deepcopy(self._contents)

    def to_json(self) -> str:
        """Return the text of report.json."""
        return json_file.as_json(self._contents)

    def to_html(self) -> str:
        """Return the whole page."""
        from stability.report.page import page

        return page(self._contents)

    def to_markdown(self) -> str:
        """Return a short summary for a pull request."""
        return markdown.summary(self._contents)

    def write(self, folder: str | PathLike[str]) -> None:
        """Write report.json, report.html and summary.md. A failure leaves the earlier files whole."""
        texts = (self.to_json(), self.to_html(), self.to_markdown())
        save(
            {Path(folder, name): made.encode() for name, made in zip(FILES, texts, strict=True)}, self._inputs
        )

    def __repr__(self) -> str:
        return text.as_text(verdict.summary_blocks(self._contents))

    def _repr_html_(self) -> str:
        from stability.report.markup import fill

        return fill("notebook.html", blocks=verdict.summary_blocks(self._contents))


def load(path: str | PathLike[str]) -> Report:
    """Open a report.json.

    Parameters
    ----------
    path : path
        A report of this release or of an earlier one.

    Returns
    -------
    Report
    """
    return Report(json_file.read_report(Path(path)), [Path(path)])
