"""Searches for the box, bounded in a few features, whose target rows most exceed what some odds expect."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from scipy.special import rel_entr

from stability.arrays import Bools, Floats, Ints
from stability.parallel import Workers

BINS = 32
_COARSE = 2  # bins to one of the rough search
_ROUGH_WIDTHS = (4, 6, 10, 16, BINS)
_LEADING = 6
_PAIRED = 20
_PAIRED_BRIEFLY = 4
_GLANCE = 200  # rows
_FEW_BINS = 8
_MOST_FEATURES = 32
_STARTS = 4
_MOST_STEPS = 6
_LARGE_SHARE = 0.3
_SETTLED = 0.5  # nats
_PLACES_FOR_A_SIDE = 8  # neighbouring cuts give nearly the same box, so they count as fewer than BINS
_MANY_ROWS = 50_000

Result = TypeVar("Result")
Box = dict[int, tuple[int, int]]
"""For each bounded feature, the first bin inside and the first bin past it."""


def quantile_cuts(dense: Floats) -> Floats:
    ordered = np.sort(dense)
    cuts = ordered[:, np.arange(1, BINS) * ordered.shape[1] // BINS]
    # A rare top value, such as an indicator's, gets a bin of its own.
    below_top = np.where(ordered < ordered[:, -1:], ordered, ordered[:, :1]).max(axis=1, keepdims=True)
    return np.minimum(cuts, below_top)


def to_bins(dense: Floats, cuts: Floats) -> Ints:
    bins = np.zeros(dense.shape, np.uint8)
    for cut in cuts.T:  # several times faster than a binary search
        bins += (dense > cut[:, None]).view(np.uint8)
    return bins


def inside(box: Box, bins: Ints) -> Bools:
    rows = np.ones(bins.shape[1], bool)
    for feature, (start, stop) in box.items():
        rows &= (bins[feature] >= start) & (bins[feature] < stop)
    return rows


def surprise(sums: Floats) -> Floats:
    """Return Chernoff's bound on −log P(so many target rows), from sums of all, target and expected rows."""
    total, found, expected = sums
    rest = np.maximum(total - found, 0)
    nats = rel_entr(found, expected + 1e-9) + rel_entr(rest, np.maximum(total - expected, 0) + 1e-9)
    return np.where(found > expected, nats, 0)


@cache
def _intervals(rough: bool) -> tuple[Ints, Ints, Floats]:
    """Return the start, stop and indicator of every run of bins, or of enough to come near any."""
    start, stop = np.triu_indices(BINS + 1, 1)
    if rough:
        tried = (start % _COARSE == 0) & np.isin(stop - start, _ROUGH_WIDTHS)
        start, stop = start[tried], stop[tried]
    place = np.arange(BINS)[:, None]
    return start, stop, ((place >= start) & (place < stop)).astype(float)


@dataclass(frozen=True)
class Leads:
    """The boxes to climb from, and the features that may be added to them."""

    starts: list[Box]
    features: list[int]


@dataclass(frozen=True)
class Scan:
    """Binned rows. `counts` has a line for their weight, that of target rows, and what is expected of it."""

    bins: Ints
    counts: Floats
    n_jobs: int | None = None

    def cost(self, box: Box) -> float:
        """Return about the log of the number of boxes like this one: the surprise that chance gives."""
        return float(sum(self._side_costs(start, stop) for start, stop in box.values()))

    def leads(self, briefly: bool = False) -> Leads:
        """Find the best rectangles in two features, since a pocket may not show in any one."""
        weight, found, expected = self.counts
        moments = found - expected, expected * (1 - expected / np.maximum(weight, 1e-300))
        coarse = self.bins // _COARSE
        alone = _standard_scores(np.zeros_like(coarse[0]), coarse, moments).max(axis=(1, 2))
        ranked = np.argsort(-alone, kind="stable")[:_MOST_FEATURES]
        # Measurements widen the search. Indicators do not, since a single category makes dozens.
        measured = int(np.sum(np.count_nonzero(np.diff(np.sort(coarse[:, :_GLANCE])), axis=1) > _FEW_BINS))
        paired = ranked[: _PAIRED_BRIEFLY if briefly else max(_PAIRED, measured)]
        calls = [
            (first, paired[at + 1 :], coarse, moments)
            for at, first in enumerate(paired[:-1][: max(_LEADING, min(measured, _MOST_FEATURES) * 2 // 5)])
        ]
        pairs = [pair for part in self._run(_rectangles, calls) for pair in part]
        starts = [
            box for _, box in sorted(pairs, key=lambda pair: -pair[0])[: _STARTS // 2 if briefly else _STARTS]
        ]
        return Leads(starts or [{0: (0, BINS)}], ranked.tolist())

    def best(self, leads: Leads) -> Box:
        climbed = self._run(self._climb, [(box, leads.features) for box in leads.starts])
        return max(climbed, key=lambda end: end[0])[1]

    def _run(self, task: Callable[..., Result], calls: list[tuple[Any, ...]]) -> Iterator[Result]:
        workers = Workers(self.n_jobs if self.bins.shape[1] > _MANY_ROWS else 1)
        return workers.run(task, calls, "Searching", len(calls))

    def _side_costs(self, start: Ints | int, stop: Ints | int) -> Floats:
        sides = np.add(start > 0, stop < BINS, dtype=int)
        return sides * np.log(_PLACES_FOR_A_SIDE) + (sides > 0) * np.log(len(self.bins))

    def _climb(self, box: Box, features: list[int]) -> tuple[float, Box]:
        """Add a feature if that pays, and set each one's bounds again, until the box settles or is large."""
        value = -np.inf
        for _ in range(_MOST_STEPS):
            before, free = value, [feature for feature in features if feature not in box]
            if free and not self._is_large(box):
                value, box = self._narrowed(box, free, rough=True)
            for feature in list(box):
                rest = {other: ends for other, ends in box.items() if other != feature}
                value, box = self._narrowed(rest, [feature], rough=False)
            if value < before + _SETTLED or self._is_large(box):
                break
        return value, box

    def _is_large(self, box: Box) -> bool:
        return bool(np.count_nonzero(inside(box, self.bins)) > _LARGE_SHARE * self.bins.shape[1])

    def _narrowed(self, box: Box, features: list[int], rough: bool) -> tuple[float, Box]:
        """Bound the best of these features too, or none. Return the surprise less the cost, and the box."""
        rows, (start, stop, summing) = np.flatnonzero(inside(box, self.bins)), _intervals(rough)
        counts = self.counts.take(rows, axis=1)
        lines = (self.bins[feature].take(rows).astype(np.intp) for feature in features)
        sums = np.array([[np.bincount(line, count, BINS) for count in counts] for line in lines])
        gains = surprise(sums.swapaxes(0, 1) @ summing) - self._side_costs(start, stop)
        choice, run = np.unravel_index(gains.argmax(), gains.shape)
        ends = int(start[run]), int(stop[run])
        return gains.max() - self.cost(box), box if ends == (0, BINS) else box | {features[choice]: ends}


def _standard_scores(first: Ints, others: Ints, moments: tuple[Floats, Floats]) -> Floats:
    """Return the excess of every rectangle in one line of coarse bins and each other, in standard errors."""
    summing, side = _intervals(True)[2][::_COARSE], BINS // _COARSE
    cells = ((first * side + line).astype(np.intp) for line in others)
    sums = np.array([[np.bincount(cell, moment, side**2) for moment in moments] for cell in cells])
    grids, summing = sums.reshape(-1, 2, side, side).astype(np.float32), summing.astype(np.float32)
    excess, variance = (summing.T @ grids @ summing).swapaxes(0, 1)
    return excess / np.sqrt(variance + 1)


def _rectangles(
    first: int, others: Ints, coarse: Ints, moments: tuple[Floats, Floats]
) -> list[tuple[float, Box]]:
    """Return the best rectangle in the first feature and each other one, with its standard score."""
    (start, stop, _), found = _intervals(True), []
    for other, scores in zip(others, _standard_scores(coarse[first], coarse[others], moments), strict=True):
        runs = zip((first, other), np.unravel_index(scores.argmax(), scores.shape), strict=True)
        found.append(
            (scores.max(), {int(feature): (int(start[run]), int(stop[run])) for feature, run in runs})
        )
    return found
