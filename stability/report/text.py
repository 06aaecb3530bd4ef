"""Results as text for a terminal."""

from __future__ import annotations

import textwrap
import unicodedata
from collections.abc import Iterable

from stability.report.blocks import Block, Bullets, Grid
from stability.report.comparisons import comparison_blocks
from stability.report.curves import curve_blocks
from stability.report.explanations import explanation_blocks
from stability.report.words import Result, printable

_LINE = 100


def curve_text(curve: Result) -> str:
    return as_text(curve_blocks(curve))


def comparison_text(comparison: Result) -> str:
    return as_text(comparison_blocks(comparison))


def explanation_text(explanation: Result) -> str:
    return as_text(explanation_blocks(explanation))


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    if isinstance(block, Grid):
        return _grid(block)
    if isinstance(block, Bullets):
        return "\n".join(_wrapped(item, "- ") for item in block.items)
    return _wrapped(block.text)


def _wrapped(text: str, bullet: str = "") -> str:
    return textwrap.fill(
        printable(text),
        _LINE,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _width(text: str) -> int:
    """Count terminal cells, of which a Chinese character takes two and an accent none."""
    return sum(
        0 if unicodedata.combining(character) else 1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
    )


def _grid(grid: Grid) -> str:
    rows = [[printable(cell) for cell in row] for row in (grid.header, *grid.rows)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - _width(cell))
        return cell + gap if column < grid.text_columns else gap + cell

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows)
