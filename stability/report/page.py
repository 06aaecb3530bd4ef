"""A report as one page of HTML that needs no network and no script."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from stability.report import verdict, words
from stability.report.blocks import Bullets, Gallery, Grid, Heading, PageBlock, Paragraph, Picture
from stability.report.comparisons import ranking_grid, ranking_sentences
from stability.report.curves import curve_sentence, largest, under
from stability.report.explanations import explanation_blocks, profile_grid, shown_columns
from stability.report.markup import fill
from stability.report.pictures import curves_svg
from stability.report.sites import site_blocks, site_marks
from stability.report.words import Result

_TABLE_SIZES = 5
_TABLE_CURVES = 3


def page(report: Result) -> str:
    """Return the page for a report that `json_file.checked` has passed."""
    settings = report["provenance"]["settings"]
    return fill(
        "page.html",
        report=report,
        labels=verdict.LABELS,
        headline=verdict.headline(report),
        gates=[
            (gate["verdict"], verdict.gate_sentence(gate, settings)) for gate in verdict.gravest_first(report)
        ],
        findings=verdict.findings(report),
        warning_count=words.counted(len(report["warnings"]), "warning"),
        interval=words.interval_name(report["curves"][0]),
        rows=words.counted(report["curves"][0]["n"], "row"),
        has_subsample=any(words.is_subsample(curve["set"]) for curve in report["curves"]),
        has_radius=not all(words.is_subsample(curve["set"]) for curve in report["curves"]),
        curves=list(_curves(report)),
        comparison=list(_comparison(report)),
        explanations=list(_explanations(report)),
        sites=[block for site in report["sites"] for block in site_blocks(site)],
        diagnostics=[_diagnostics(report["curves"])],
        provenance=list(_provenance(report["provenance"])),
    )


def _alike(entries: Sequence[Result], curve: Result, *keys: str) -> list[Result]:
    return [entry for entry in entries if all(entry[key] == curve[key] for key in ("shift", "set", *keys))]


def _panels(curves: Sequence[Result]) -> list[list[Result]]:
    """Group the curves that belong on one pair of axes."""
    panels: dict[str, list[Result]] = {}
    for curve in curves:
        panels.setdefault(repr([curve[key] for key in ("shift", "set", "quantity", "loss")]), []).append(
            curve
        )
    return list(panels.values())


def _grids(panel: Sequence[Result], gates: Sequence[Result], rankings: Sequence[Result] = ()) -> list[Grid]:
    """Tabulate a few sizes, with those of the gates, and few enough curves at a time to fit on paper."""
    sizes = sorted(panel[0]["sizes"])
    spread = sizes[:: max(1, len(sizes) // (_TABLE_SIZES - 1))]
    shown = {*spread, sizes[-1], *(gate["size"] for gate in _alike(gates, panel[0]))}
    return [
        ranking_grid(panel[start : start + _TABLE_CURVES], rankings, shown)
        for start in range(0, len(panel), _TABLE_CURVES)
    ]


def _heading(curve: Result) -> Heading:
    within = "" if words.is_subsample(curve["set"]) else f", by {words.size_name(curve['set'])}"
    return Heading(f"{words.capitalised(words.quantity(curve))} under {curve['shift']}{within}")


def _curves(report: Result) -> Iterator[PageBlock]:
    for index, panel in enumerate(_panels(report["curves"] + report["metrics"])):
        first = panel[0]
        gates = _alike(report["gates"], first, "quantity", "loss")
        yield _heading(first)
        yield Paragraph(f"This is {words.what_shifts(first)}{words.case_mix(first)}. {first['note'] or ''}")
        yield Picture(
            curves_svg(panel, gates, site_marks(report["sites"], panel), str(index)),
            " ".join(map(curve_sentence, panel)),
            _grids(panel, gates),
        )


def _comparison(report: Result) -> Iterator[PageBlock]:
    for panel in _panels(
        [curve for shift in report["shifts"] for curve in under(report["differences"], shift)]
    ):
        first = panel[0]
        rankings = _alike(report["rankings"], first) if first["quantity"] == "difference" else []
        yield _heading(first)
        if rankings:
            yield Bullets(ranking_sentences(first["set"], rankings, _alike(report["reversals"], first)))
        yield from _grids(panel, report["gates"], rankings)


def _explanations(report: Result) -> Iterator[PageBlock]:
    for explanation in report["explanations"]:
        where = words.population(explanation["set"], explanation["size"])
        yield Heading(f"{explanation['model']} under {explanation['shift']}: {where}")
        yield from explanation_blocks({**explanation, "warnings": []})
        if not explanation["stable"]:
            yield Gallery([profile_grid(column) for column in shown_columns(explanation)])


def _diagnostics(curves: Sequence[Result]) -> Grid:
    def row(curve: Result) -> list[str]:
        index, checks = largest(curve), curve["diagnostics"] or {}
        effective, imbalance, constant = (
            checks[key][index] if checks.get(key) else None
            for key in ("effective_sample_size", "imbalance", "constant_risk")
        )
        return [
            f"{curve['model']}, {curve['shift']}, {words.size_label(curve['set'], curve['sizes'][index])}",
            words.percent(checks.get("explained_variance"), 2),
            words.number(effective, 2),
            words.number(imbalance, 2) if curve["immutable"] else "n/a",
            words.number(curve["estimate"][index]),
            words.number(constant),
        ]

    header = ["curve", "loss explained", "effective rows", "drift", "risk", "risk of a constant"]
    return Grid(header, [row(curve) for curve in curves], text_columns=1)


def _provenance(provenance: Result) -> Iterator[PageBlock]:
    inputs = [
        [f"{source['role']} {source['name'] or ''}", source["file"] or "in memory", source["sha256"] or "n/a"]
        for source in provenance["inputs"]
    ]
    yield Grid(["input", "file", "SHA-256"], inputs, text_columns=3)
    settings = [
        [key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)]
        for key, value in provenance["settings"].items()
        if value not in (None, [], {})
    ]
    yield Grid(["setting", "value"], settings, text_columns=2)
    versions = ", ".join(f"{name} {version}" for name, version in provenance["versions"].items())
    yield Paragraph(f"Seed {provenance['seed']}. Made with {versions}.")
