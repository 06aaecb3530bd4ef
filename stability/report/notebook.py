"""Results as fragments of HTML for a notebook."""

from __future__ import annotations

from stability.report.comparisons import comparison_blocks
from stability.report.curves import curve_blocks
from stability.report.explanations import explanation_blocks
from stability.report.markup import fill
from stability.report.words import Result


def curve_html(curve: Result) -> str:
    return fill("notebook.html", blocks=curve_blocks(curve))


def comparison_html(comparison: Result) -> str:
    return fill("notebook.html", blocks=comparison_blocks(comparison))


def explanation_html(explanation: Result) -> str:
    return fill("notebook.html", blocks=explanation_blocks(explanation))
