"""The few kinds of block that a display is made of.

Blocks hold raw text. Each medium escapes it once, as it writes the block out.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from stability.report.words import Result


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 3


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Share:
    """A cell that holds a share of a population. A page draws it as a bar."""

    value: float

    def __str__(self) -> str:
        return f"{self.value:.1%}"


@dataclass(frozen=True)
class Grid:
    """A table whose first `text_columns` hold words, and whose others hold numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Share]]
    text_columns: int = 0


@dataclass(frozen=True)
class Picture:
    """A plot as SVG, beside the tables of its numbers. Only a page shows one."""

    svg: str
    description: str
    numbers: Sequence[Grid]


@dataclass(frozen=True)
class Gallery:
    """Small tables that a page sets side by side."""

    grids: Sequence[Grid]


Block = Heading | Paragraph | Bullets | Grid
PageBlock = Block | Picture | Gallery


def warning_blocks(result: Result) -> list[Block]:
    doubts = result.get("warnings")
    return [Bullets([f"Warning: {doubt}" for doubt in doubts])] if doubts else []
