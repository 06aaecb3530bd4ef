"""Turns a table into features."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from stability.arrays import Floats, Ints
from stability.inputs.columns import is_whole
from stability.inputs.table import Column, Table
from stability.nuisance.features import Features

_FEWEST_REPEATS = 2.5
_FEW_VALUES = 16
MOST_INDICATORS = 32
_INDICATOR_BUDGET = 256
_FEWEST_ROWS_FOR_INDICATOR = 5
_SUMMARY_ROWS = 20_000
_LARGEST_STANDARD_SCORE = 4.5
_LONG_TAIL_KURTOSIS = 6.0
_KNOT_LEVELS = np.concatenate([[0, 0.002, 0.008], np.linspace(0.02, 0.98, 25), [0.992, 0.998, 1]])


@dataclass(frozen=True)
class _Scale:
    """Brings a number near to a standard normal, so that no outlier steers a linear term."""

    centre: float
    spread: float
    knots: tuple[Floats, Floats] | None = None

    @classmethod
    def fit(cls, ordered: Floats) -> _Scale:
        if not len(ordered) or ordered[0] == ordered[-1]:
            return cls(ordered[0] if len(ordered) else 0.0, 1.0)
        centre, largest = ordered.mean(), np.abs(ordered[[0, -1]]).max()
        spread = largest * ((ordered - centre) / largest).std()  # squares of the raw values may overflow
        squares = np.square((ordered - centre) / spread)
        if squares @ squares < _LONG_TAIL_KURTOSIS * len(ordered):
            return cls(centre, spread)
        knots = np.unique(ordered[(_KNOT_LEVELS * (len(ordered) - 1)).astype(int)])
        mid_ranks = (ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")) / (2 * len(ordered))
        return cls(centre, spread, (knots, ndtri(mid_ranks)))

    def __call__(self, values: Floats) -> Floats:
        scores = np.interp(values, *self.knots) if self.knots else (values - self.centre) * (1 / self.spread)
        return scores.clip(-_LARGEST_STANDARD_SCORE, _LARGEST_STANDARD_SCORE, out=scores)


@dataclass(frozen=True)
class _ColumnEncoder:
    scale: _Scale | None
    flags_missing: bool
    values: Floats | None
    """The distinct values of a number that has few."""
    code_count: int
    """Zero for a continuous column. The last code stands for every value that was not seen."""
    indicated: Ints
    shares: Floats

    @classmethod
    def fit(cls, column: Column, most_indicators: int) -> _ColumnEncoder:
        nothing = np.empty(0, int)
        if column.kind == "category":
            encoder = cls(None, False, None, len(column.levels) + 1, nothing, np.empty(0))
        else:
            ordered = np.sort(_summary_rows(column.values))
            ordered = ordered[np.isfinite(ordered)]
            missing = bool(np.isnan(column.values).any())
            encoder = cls(_Scale.fit(ordered), missing, None, 0, nothing, np.empty(0))
            # A whole number whose values repeat may be a code, such as a clinic's, with no order to it.
            most = max(MOST_INDICATORS, len(ordered) / _FEWEST_REPEATS) if is_whole(ordered) else _FEW_VALUES
            if np.count_nonzero(np.diff(ordered)) >= most:
                return encoder
            values = np.unique(column.values)
            encoder = replace(encoder, values=values, code_count=len(values) + 1)
            if not 2 < len(values) <= MOST_INDICATORS:
                return encoder
        counts = np.bincount(encoder.code(column))
        indicated = np.argsort(-counts, kind="stable")[:most_indicators]
        indicated = indicated[counts[indicated] >= _FEWEST_ROWS_FOR_INDICATOR]
        if np.count_nonzero(counts) <= 2:
            indicated = indicated[:1]
        return replace(encoder, indicated=indicated, shares=counts[indicated] / counts.sum())

    @property
    def plain_width(self) -> int:
        return (self.scale is not None) + self.flags_missing

    @property
    def is_continuous(self) -> bool:
        return self.scale is not None and (self.values is None or len(self.values) > MOST_INDICATORS)

    def code(self, column: Column) -> Ints:
        unseen = self.code_count - 1
        if self.values is None:
            return np.minimum(column.values, unseen)
        place = self.values.searchsorted(column.values)
        nearest = self.values[np.minimum(place, unseen - 1)]
        place[(nearest != column.values) & ~(np.isnan(nearest) & np.isnan(column.values))] = unseen
        return place

    def write(self, column: Column, code: Ints | None, dense: Floats) -> None:
        if self.scale is not None:
            dense[0] = self.scale(column.values)
            missing = np.isnan(dense[0])
            dense[0][missing] = 0
            if self.flags_missing:
                dense[1] = 2 * missing
        for line, level, share in zip(dense[self.plain_width :], self.indicated, self.shares, strict=True):
            # Twice an indicator has about the spread of a standard score.
            line[:] = code == level
            line -= np.float32(share)
            line *= 2


def _summary_rows(values: Floats) -> Floats:
    if len(values) <= _SUMMARY_ROWS:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=_SUMMARY_ROWS)]


@dataclass(frozen=True)
class Encoder:
    """Learns no response, so one encoder serves every fold and every later block of rows."""

    columns: tuple[_ColumnEncoder, ...]

    @classmethod
    def fit(cls, table: Table) -> Encoder:
        most_indicators = int(np.clip(_INDICATOR_BUDGET // max(len(table.columns), 1), 4, MOST_INDICATORS))
        return cls(tuple(_ColumnEncoder.fit(column, most_indicators) for column in table.columns))

    def encode(self, table: Table) -> Features:
        family: list[int] = []
        continuous: list[bool] = []
        for number, encoder in enumerate(self.columns, start=1):
            own_family = number if len(encoder.indicated) > 1 else 0
            family += [0] * encoder.plain_width + [own_family] * len(encoder.indicated)
            continuous += [
                encoder.is_continuous and not line for line in range(len(family) - len(continuous))
            ]
        counts = tuple(encoder.code_count for encoder in self.columns if encoder.code_count)
        dense = np.empty((len(family), table.n_rows), np.float32)
        codes = np.empty((len(counts), table.n_rows), np.int32)
        code_lines, start = iter(codes), 0
        for encoder, column in zip(self.columns, table.columns, strict=True):
            code = next(code_lines) if encoder.code_count else None
            if code is not None:
                code[:] = encoder.code(column)
            stop = start + encoder.plain_width + len(encoder.indicated)
            encoder.write(column, code, dense[start:stop])
            start = stop
        return Features(
            dense,
            np.array(family, int),
            np.array(continuous, bool),
            codes,
            counts,
            len(counts) == len(self.columns),
        )
