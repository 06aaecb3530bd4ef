"""The values of single columns that the target has and the source lacks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stability.arrays import Bools, Floats
from stability.inputs.table import Column, Table
from stability.nuisance.ratio.samples import Samples
from stability.nuisance.ratio.tails import GAP_LEVEL, Ranking
from stability.parallel import Workers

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
    hole: tuple[float, float] | None = None

    def holds(self, table: Table) -> Bools:
        values = table.columns[self.position].values
        missing = np.isnan(values) & np.isnan(self.unseen).any()
        in_hole = self.hole is not None and (self.hole[0] < values) & (values < self.hole[1])
        return np.isin(values, self.unseen) | missing | in_hole | (values < self.low) | (values > self.high)


@dataclass(frozen=True)
class Overlap:
    """Where the source does not cover the target, as far as single columns show."""

    gaps: tuple[Gap, ...]
    rows: Bools

    @classmethod
    def of(cls, table: Table, samples: Samples, n_jobs: int | None) -> Overlap:
        counted = table if samples.weight.all() else table.take(np.flatnonzero(samples.weight))
        n_source = int(np.count_nonzero(samples.weight[samples.source]))
        calls = [
            (position, column.take(slice(n_source)), column.take(slice(n_source, None)))
            for position, column in enumerate(counted.columns)
        ]
        gaps = tuple(filter(None, Workers(n_jobs).run(_find_gap, calls, "Checking", len(calls))))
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


def in_gaps(gaps: tuple[Gap, ...], table: Table) -> Bools:
    """Mark the rows that fall in any of the gaps."""
    return np.any([np.zeros(table.n_rows, dtype=bool), *(gap.holds(table) for gap in gaps)], axis=0)


def _find_gap(position: int, source: Column, target: Column) -> Gap | None:
    low, high, hole = -np.inf, np.inf, None
    if source.kind == "category":
        unseen = np.flatnonzero(_has_levels(target) & ~_has_levels(source)).astype(float)
    else:
        unseen, low, high, hole = _number_gap(source.values, target.values)
    # Warnings travel in reports, so they quote no single row's value and no rare level.
    values, counts = np.unique(target.values[np.isin(target.values, unseen)], return_counts=True)
    common = values[counts >= _FEWEST_ROWS_QUOTED][:3]
    named = [*(repr(source.describe(value)) for value in common), *["missing"] * int(np.isnan(unseen).sum())]
    parts = [f"is {value}" for value in named]
    parts += ["has a value that the source lacks"] * (len(unseen) > len(named))
    parts += [
        f"is {side} the source's range" for side, end in (("below", low), ("above", high)) if np.isfinite(end)
    ]
    parts += ["is in a hole inside the source's range"] * (hole is not None)
    return Gap(position, f"{source.name!r} {' or '.join(parts)}", unseen, low, high, hole) if parts else None


def _has_levels(column: Column) -> Bools:
    return np.bincount(column.values, minlength=len(column.levels)) > 0


def _number_gap(source: Floats, target: Floats) -> tuple[Floats, float, float, tuple[float, float] | None]:
    ranking = Ranking.of(source, target)
    newly_missing = (
        [np.nan] if len(ranking.target) < len(target) and len(ranking.source) == len(source) else []
    )
    source, target = ranking.source, ranking.target
    if not len(source):
        return np.unique(target), -np.inf, np.inf, None
    low, high = -ranking.upside_down().end(), ranking.end()
    codes: Floats = np.empty(0)
    if np.count_nonzero(source[1:] != source[:-1]) < _FEW_VALUES <= len(source) / 2:
        # Few values are likely codes. One that is too common to have been missed by chance is a new category.
        values, counts = np.unique(target[(low <= target) & (target <= high)], return_counts=True)
        is_common = (len(target) / (len(source) + len(target))) ** counts < GAP_LEVEL
        codes = values[is_common & (source.searchsorted(values) == source.searchsorted(values, "right"))]
    return np.append(codes, newly_missing), low, high, ranking.hole()
