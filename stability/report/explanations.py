"""What is shown of who is in a worst case, in any medium."""

from __future__ import annotations

from collections.abc import Sequence

from stability.report import words
from stability.report.blocks import Block, Grid, Paragraph, Share, warning_blocks
from stability.report.words import Result

_MOST_PARTS = 8


def _rules_grid(rules: Sequence[Result], quantity: str) -> Grid:
    rows = [
        [
            rule["text"],
            words.percent(rule["share"], 2),
            words.percent(rule["worst_case_share"], 2),
            words.with_interval({**rule, "estimate": rule["risk"]}),
            words.number(rule["usual_risk"]),
        ]
        for rule in rules
    ]
    return Grid(
        ["who", "of all rows", "of worst case", f"{quantity} (interval)", f"usual {quantity}"],
        rows,
        text_columns=1,
    )


def explanation_blocks(explanation: Result) -> list[Block]:
    blocks: list[Block] = [Paragraph(explanation["summary"])]
    if explanation["rules"]:
        blocks.append(_rules_grid(explanation["rules"], explanation["quantity"]))
    if explanation["importance"] and not explanation["stable"]:
        ranked = sorted(explanation["importance"].items(), key=lambda item: -item[1])
        parts = [[words.column_name(column), words.number(part)] for column, part in ranked[:_MOST_PARTS]]
        column = "column" if len(parts) == len(ranked) else f"column (first {len(parts)} of {len(ranked)})"
        blocks.append(Grid([column, f"part of the rise in {explanation['quantity']}"], parts, text_columns=1))
    return blocks + warning_blocks(explanation)


def shown_columns(explanation: Result, most: int = 6) -> list[Result]:
    """Pick the columns of a profile that moved most: mutable ones, then those that should not move."""
    ranked = sorted(explanation["profile"], key=lambda column: -column["distance"])
    moving, fixed = (
        [column for column in ranked if column["role"] == role] for role in ("mutable", "immutable")
    )
    fixed = fixed[: max(most // 2, most - len(moving))]
    return moving[: most - len(fixed)] + fixed


def column_title(column: Result) -> str:
    role = "may shift" if column["role"] == "mutable" else "held fixed"
    return f"{words.column_name(column['column'])} ({role})"


def profile_grid(column: Result) -> Grid:
    rows = zip(column["levels"], map(Share, column["overall"]), map(Share, column["worst_case"]), strict=True)
    return Grid([column_title(column), "all rows", "worst case"], list(rows), text_columns=1)
