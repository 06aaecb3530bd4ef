"""A report's verdict in plain words, for the page, the summary and the terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from stability.report import words
from stability.report.blocks import Block, Bullets, Heading, Paragraph
from stability.report.curves import curve_sentence, overview_grid
from stability.report.words import Result

LABELS = {"pass": "Passed", "fail": "Failed", "inconclusive": "Inconclusive", None: "No gates were set"}
_GRAVEST_FIRST = ["fail", "inconclusive", "pass"]


def overall(verdicts: Iterable[str]) -> str | None:
    """Return the gravest of the gates' verdicts, or None if there are no gates."""
    return min(verdicts, key=_GRAVEST_FIRST.index, default=None)


def headline(report: Result) -> str:
    """Say what the gates' verdicts add up to."""
    counts = Counter(gate["verdict"] for gate in report["gates"])
    if not counts:
        return "This report measures how bad each model can get, and holds it to no limit."
    outcomes = {"fail": "failed", "inconclusive": "could not be decided from these rows", "pass": "passed"}
    tally = words.listing([f"{counts[key]} {said}" for key, said in outcomes.items() if counts[key]])
    meaning = {
        "pass": "Every limit holds under the shifts that were tested.",
        "fail": "A limit is broken under a shift that was tested.",
        "inconclusive": "No limit is shown to be broken, but not all are shown to hold.",
    }[report["verdict"]]
    return meaning if counts.total() == 1 else f"{meaning} Of {counts.total()} gates, {tally}."


def gate_sentence(gate: Result, settings: Result) -> str:
    """Say what a gate asked for, what was found, and what would settle it."""
    digits = words.digits_between(gate["low"], gate["high"], gate["limit"])
    name, where = words.measure(gate["loss"]), words.population(gate["set"], gate["size"])
    asked = f"{gate['model']} must be at {'least' if gate['quantity'] == 'metric' else 'most'} "
    if gate["against"] is not None:
        asked = f"{gate['model']} may exceed that of {gate['against']} by at most "
        where += " for each model" if gate["quantity"] == "difference" and gate["size"] else ""
    what = "It" if gate["against"] is None else "The excess"
    found = (
        f"{what} is {words.number(gate['estimate'], digits)} "
        f"({words.interval_name(gate)} {words.span(gate['low'], gate['high'], digits)})"
    )
    where += f" at the case mix of {settings.get('population')}" if gate["at_population"] else ""
    sentence = f"Under {gate['shift']}, in {where}, the {name} of {asked}{gate['limit']:.10g}. {found}."
    if gate["verdict"] != "inconclusive":
        return sentence
    if gate["rows_needed"] is not None:
        rows = f"About {gate['rows_needed']:,} rows, in place of {gate['n']:,},"
        grouped = f" The added rows must have new values of {settings.get('groups')}."
        sentence += f" {rows} would settle it if the estimate stays where it is."
        return sentence + grouped if settings.get("groups") else sentence
    if "inf" in (str(gate["low"]).lstrip("-"), gate["high"]):
        return f"{sentence} More rows may not settle it, as the interval is unbounded: state a loss_range."
    return f"{sentence} The number of rows that would settle it cannot be estimated."


def gravest_first(report: Result) -> list[Result]:
    return sorted(report["gates"], key=lambda gate: _GRAVEST_FIRST.index(gate["verdict"]))


def findings(report: Result) -> list[str]:
    return [curve_sentence(curve) for curve in report["curves"] + report["metrics"]]


def summary_blocks(report: Result) -> list[Block]:
    """Return the verdict, each gate, and a row for each curve under the first set."""
    blocks: list[Block] = [
        Heading(f"{report['title']}: {LABELS[report['verdict']].lower()}", 2),
        Paragraph(headline(report)),
    ]
    if report["gates"]:
        gates, settings = gravest_first(report), report["provenance"]["settings"]
        lines = [f"{LABELS[gate['verdict']]}. {gate_sentence(gate, settings)}" for gate in gates]
        blocks.append(Bullets(lines))
    within = report["curves"][0]["set"]
    curves = [curve for curve in report["curves"] + report["metrics"] if curve["set"] == within]
    return [*blocks, overview_grid(curves)]
