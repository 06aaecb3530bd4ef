"""A report's short summary, as Markdown for a pull request."""

from __future__ import annotations

import re

from stability.report import verdict, words
from stability.report.blocks import Block, Bullets, Grid, Heading, Paragraph, warning_blocks
from stability.report.words import Result

_MOST_WARNINGS = 5
_MARKUP = re.compile(r"[\\`*_\[\]<>|&#~$]")
# GitHub makes links, mentions and emoji even of escaped text. An invisible word joiner stops it.
_LINKS = re.compile(r"(?:[@#:]|\bwww)(?=\S)", re.IGNORECASE)


def summary(report: Result) -> str:
    doubts = report["warnings"]
    blocks = verdict.summary_blocks(report)
    if doubts:
        more = ", of which the first are" if len(doubts) > _MOST_WARNINGS else ""
        blocks += [
            Paragraph(f"The run gave {words.counted(len(doubts), 'warning')}{more}:"),
            *warning_blocks({"warnings": doubts[:_MOST_WARNINGS]}),
        ]
    return "\n\n".join(map(_block, blocks)) + "\n"


def _escaped(text: object) -> str:
    return _LINKS.sub(r"\g<0>&#8288;", _MARKUP.sub(r"\\\g<0>", words.printable(text)))


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{'#' * block.level} {_escaped(block.text)}"
    if isinstance(block, Bullets):
        return "\n".join(f"- {_escaped(item)}" for item in block.items)
    if isinstance(block, Grid):
        header, *rows = ([_escaped(cell) for cell in row] for row in (block.header, *block.rows))
        rule = ["---" if column < block.text_columns else "---:" for column in range(len(header))]
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return _escaped(block.text)
