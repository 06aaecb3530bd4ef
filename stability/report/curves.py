"""What is shown of a curve, in any medium."""

from __future__ import annotations

from collections.abc import Sequence

from stability.report import words
from stability.report.blocks import Block, Grid, Heading, Paragraph, warning_blocks
from stability.report.words import Result


def point(curve: Result, index: int) -> Result:
    """Return a curve's estimate and interval at one of its sizes."""
    return {key: curve[key][index] for key in ("estimate", "low", "high")}


def largest(curve: Result) -> int:
    return int(curve["sizes"].index(max(curve["sizes"])))


def curve_sentence(curve: Result) -> str:
    """Say in one sentence what a curve means, at its largest size."""
    index = largest(curve)
    size = curve["sizes"][index]
    name, model, other = words.measure(curve["loss"]), curve.get("model"), curve.get("against")
    value = words.with_interval(point(curve, index), f"{words.interval_name(curve)} ")
    where = words.population(curve["set"], size)
    if curve["quantity"] == "difference":
        finding = (
            f"the {name} of {model or 'the first model'} minus that of {other or 'the second'} "
            f"is {value}, each in {where} for it"
        )
    elif curve["quantity"] == "regret":
        finding = (
            f"the {name} of {model or 'the first model'} exceeds that of {other or 'the second'} "
            f"by {value} in {where}"
        )
    else:
        if curve["loss"] == "auc":
            where = where.replace("the worst", "a bad")
        finding = f"the {name}{f' of {model}' if model else ''} is {value} in {where}"
    unshifted = f", against {words.number(curve['unshifted']['estimate'])} with no shift" if size else ""
    return f"Under {words.what_shifts(curve)}{words.case_mix(curve)}, {finding}{unshifted}."


def size_header(within: Result) -> list[str]:
    return ["alpha", "worst share"] if words.is_subsample(within) else [words.size_name(within)]


def size_cells(within: Result, size: float) -> list[str]:
    return [f"{size:g}", words.percent(1 - size, 6)] if words.is_subsample(within) else [f"{size:g}"]


def curve_grid(curve: Result) -> Grid:
    digits = max(map(words.digits_between, curve["low"], curve["high"]))
    return Grid(
        [*size_header(curve["set"]), "estimate", words.interval_name(curve)],
        [
            [*size_cells(curve["set"], size), words.number(estimate, digits), words.span(low, high, digits)]
            for size, estimate, low, high in zip(
                curve["sizes"], curve["estimate"], curve["low"], curve["high"], strict=True
            )
        ],
    )


def overview_grid(curves: Sequence[Result]) -> Grid:
    """Give each curve one row: its value with no shift, and at its largest size."""
    return Grid(
        ["model", "shift", "measure", "size", "no shift", f"worst case ({words.interval_name(curves[0])})"],
        [
            [
                str(words.subject(curve)),
                curve["shift"],
                words.measure(curve["loss"]) + (" (a bad case)" if curve["loss"] == "auc" else ""),
                words.size_label(curve["set"], max(curve["sizes"])),
                words.number(curve["unshifted"]["estimate"]),
                words.with_interval(point(curve, largest(curve))),
            ]
            for curve in curves
        ],
        text_columns=4,
    )


def curve_title(curve: Result) -> str:
    parts = [words.capitalised(words.quantity(curve))]
    if words.subject(curve):
        parts.append(f"of {words.subject(curve)}")
    if curve.get("shift"):
        parts.append(f"under {curve['shift']}")
    return " ".join(parts) + words.case_mix(curve)


def curve_blocks(curve: Result) -> list[Block]:
    return [
        Heading(f"{curve_title(curve)}, from {words.counted(curve['n'], 'row')}"),
        curve_grid(curve),
        Paragraph(curve_sentence(curve)),
        *([Paragraph(curve["note"])] if curve.get("note") else []),
        *warning_blocks(curve),
    ]


def under(entries: Sequence[Result], shift: str) -> list[Result]:
    return [entry for entry in entries if entry["shift"] == shift]
