"""What is shown of a comparison of models, in any medium."""

from __future__ import annotations

from collections.abc import Container, Sequence

from stability.report import words
from stability.report.blocks import Block, Bullets, Grid, Heading, Paragraph, warning_blocks
from stability.report.curves import point, size_cells, size_header, under
from stability.report.words import Result


def _verdict(verdict: Result) -> str:
    if verdict["best"] is not None:
        return str(verdict["best"])
    return "; ".join(f"{winner} beats {loser}" for winner, loser in verdict["better"]) or "cannot tell"


def ranking_grid(
    curves: Sequence[Result], verdicts: Sequence[Result] = (), sizes: Container[float] | None = None
) -> Grid:
    """Put curves under one shift side by side, with the better model at each size, or at some `sizes`."""
    within = curves[0]["set"]
    better = {verdict["size"]: _verdict(verdict) for verdict in verdicts}
    return Grid(
        [
            *size_header(within),
            *(str(words.subject(curve)) for curve in curves),
            *(["better"] if better else []),
        ],
        [
            [
                *size_cells(within, size),
                *(words.with_interval(point(curve, index)) for curve in curves),
                *([better.get(size, "")] if better else []),
            ]
            for index, size in enumerate(curves[0]["sizes"])
            if sizes is None or size in sizes
        ],
    )


def ranking_sentences(within: Result, verdicts: Sequence[Result], reversals: Sequence[Result]) -> list[str]:
    """Say over which sizes each model is the better one, and where the ranking reverses."""
    runs: list[list[Result]] = []
    for verdict in sorted(verdicts, key=lambda verdict: verdict["size"]):
        if runs and _verdict(runs[-1][0]) == _verdict(verdict):
            runs[-1].append(verdict)
        else:
            runs.append([verdict])
    sentences = []
    for run in runs:
        first = run[0]
        sizes = words.size_label(within, first["size"]) + (f" to {run[-1]['size']:g}" if run[1:] else "")
        if first["best"] is not None:
            finding = f"{first['best']} has the lowest worst-case risk"
        elif first["better"]:
            finding = f"{_verdict(first)}, but no model is shown to be the best"
        else:
            finding = "the data cannot tell which model is better"
        sentences.append(f"At {sizes}, {finding}.")
    return sentences + [
        f"The ranking reverses near {words.size_name(within)} = {float(reversal['size']):.2g}, between "
        f"{reversal['after']:g} and {reversal['before']:g}: {reversal['first']} is better under "
        f"smaller shifts, and {reversal['second']} under larger ones."
        for reversal in reversals
    ]


def comparison_blocks(comparison: Result) -> list[Block]:
    blocks: list[Block] = []
    for name, shift in comparison["shifts"].items():
        curves, verdicts = under(comparison["curves"], name), under(comparison["verdicts"], name)
        first = curves[0]
        blocks += [
            Heading(
                f"{words.capitalised(words.quantity(first))} under {name} ({words.interval_name(first)})"
            ),
            Paragraph(f"This is {words.what_shifts(shift)}{words.case_mix(first)}."),
            ranking_grid(curves, verdicts),
        ]
        if verdicts:
            blocks.append(
                Bullets(ranking_sentences(first["set"], verdicts, under(comparison["reversals"], name)))
            )
    if len(comparison["models"]) > 1:
        blocks.append(
            Paragraph("A model is called better only after allowing for the number of comparisons.")
        )
    return blocks + warning_blocks(comparison)
