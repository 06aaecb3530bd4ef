"""The values of single columns that the target has and the source lacks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stability.arrays import Bools, Floats
from stability.inputs.table import Column, Table
from stability.nuisance.ratio.samples import Samples
from stability.nuisance.ratio.tails import GAP_LEVEL, Ranking

_FEW_VALUES = 32
_FEWEST_ROWS_QUOTED = 20
_NAMED_GAPS = 4


@dataclass(frozen=True)
class Gap:
    """The values of one column that the target has and the source lacks."""

    position: int
    description: str
    unseen: Floats  # may hold NaN, for a number that is never missing in the source
    low: float = -np.inf
    high: float = np.inf

    def holds(self, table: Table) -> Bools:
        values = table.columns[self.position].values
        missing = np.isnan(values) & np.isnan(self.unseen).any()
        return np.isin(values, self.unseen) | missing | (values < self.low) | (values > self.high)


@dataclass(frozen=True)
class Overlap:
    """Where the source does not cover the target, as far as single columns show."""

    gaps: tuple[Gap, ...]
    rows: Bools

    @classmethod
    def of(cls, table: Table, samples: Samples) -> Overlap:
        counted = table if samples.weight.all() else table.take(np.flatnonzero(samples.weight))
        n_source = int(np.count_nonzero(samples.weight[samples.source]))
        gaps = find_gaps(counted.take(slice(n_source)), counted.take(slice(n_source, None)))
        return cls(gaps, in_gaps(gaps, table))

    def doubts(self, outside: Bools, samples: Samples) -> list[str]:
        """Say how much of the target is `outside`, and where."""
        if not (uncovered := samples.mean(outside, samples.target)):
            return []
        places = [gap.description for gap in self.gaps[:_NAMED_GAPS]]
        if len(self.gaps) > _NAMED_GAPS or (outside & ~self.rows).any():
            places.append("columns combine in a way that the source lacks")
        return [
            f"The source does not cover {100 * uncovered:.3g}% of the target, where {', or '.join(places)}."
        ]


def find_gaps(source: Table, target: Table) -> tuple[Gap, ...]:
    """Return a gap for each column in which the source does not cover the target."""
    pairs = enumerate(zip(source.columns, target.columns, strict=True))
    return tuple(gap for position, pair in pairs if (gap := _find_gap(position, *pair)))


def in_gaps(gaps: tuple[Gap, ...], table: Table) -> Bools:
    """Mark the rows that fall in any of the gaps."""
    return np.any([np.zeros(table.n_rows, dtype=bool), *(gap.holds(table) for gap in gaps)], axis=0)


def _find_gap(position: int, source: Column, target: Column) -> Gap | None:
    low, high = -np.inf, np.inf
    if source.kind == "category":
        unseen = np.setdiff1d(target.values, source.values).astype(float)
    else:
        unseen, low, high = _number_gap(source.values, target.values)
    # Warnings travel in reports, so they quote no single row's value and no rare level.
    values, counts = np.unique(target.values[np.isin(target.values, unseen)], return_counts=True)
    common = values[counts >= _FEWEST_ROWS_QUOTED][:3]
    named = [*(repr(source.describe(value)) for value in common), *["missing"] * int(np.isnan(unseen).sum())]
    parts = [f"is {value}" for value in named]
    parts += ["has a value that the source lacks"] * (len(unseen) > len(named))
    parts += [
        f"is {side} the source's range" for side, end in (("below", low), ("above", high)) if np.isfinite(end)
    ]
    return Gap(position, f"{source.name!r} {' or '.join(parts)}", unseen, low, high) if parts else None


def _number_gap(source: Floats, target: Floats) -> tuple[Floats, float, float]:
    newly_missing = [np.nan] if np.isnan(target).any() and not np.isnan(source).any() else []
    source, target = source[~np.isnan(source)], target[~np.isnan(target)]
    if not len(source):
        return np.unique(target), -np.inf, np.inf
    upward = Ranking(source, target)
    low, high = -Ranking(-upward.source[::-1], -upward.target[::-1]).end(), upward.end()
    codes: Floats = np.empty(0)
    if np.count_nonzero(np.diff(upward.source)) < _FEW_VALUES <= len(source) / 2:
        # Few values are likely codes. One that is too common to have been missed by chance is a new category.
        within = target[(low <= target) & (target <= high)]
        values, counts = np.unique(within[~np.isin(within, source)], return_counts=True)
        codes = values[(len(target) / (len(source) + len(target))) ** counts < GAP_LEVEL]
    return np.append(codes, newly_missing), low, high
