"""Where a source sample ends, and whether a target sample goes on past that end.

Some target rows lie past the last source row even when nothing has shifted. So the tests here
compare counts: the target rows past the last few source rows, against those among the next ones.
They use ranks alone, and so do not trust a learned ratio in the place where it is least reliable.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from stability.arrays import Floats

GAP_LEVEL = 1e-4  # small, because both ends of every column are tested
_HEAVY_LEVEL = 0.1
_NEXT_ROWS = 30
_FEW_ROWS = 3
_STRIDE = 8  # a hole with fewer target rows than this cannot be told from chance


def weight_cap(n_source: int) -> float:
    """Return the weight past which one row moves a mean by more than the mean's sampling error."""
    return float(np.sqrt(n_source))


@dataclass(frozen=True)
class Ranking:
    """Source and target rows on one scale, each in ascending order, and read from the top."""

    source: Floats
    target: Floats

    @classmethod
    def of(cls, source: Floats, target: Floats) -> Ranking:
        """Rank the values that are not NaN."""
        return cls(np.sort(source), np.sort(target)).up_to(np.inf)

    def up_to(self, end: float) -> Ranking:
        return Ranking(*(side[: side.searchsorted(end, "right")] for side in (self.source, self.target)))

    def upside_down(self) -> Ranking:
        return Ranking(-self.source[::-1], -self.target[::-1])

    def above(self, rank: int) -> int:
        """Count the target rows above the source row that has `rank` source rows above it."""
        return len(self.target) - int(np.searchsorted(self.target, self.source[-1 - rank], "right"))

    def pile_up(self, inner: int, outer: int) -> float:
        """Return the p-value of the share of the target past `outer` that is also past `inner`.

        The null is the heaviest tail that still has a finite variance: the target's mass past a
        point is the square root of the source's, whose share is Beta(inner + 1, outer - inner).
        """
        outer = min(outer, len(self.source) - 1)
        if outer <= inner or not (piled := self.above(inner)):
            return 1.0
        edges = np.linspace(0, 1, 401)
        chance = np.diff(special.betainc(inner + 1, outer - inner, edges**2))
        reached = self.above(outer) + self._tied_above(outer)
        return float(chance @ special.betainc(piled, reached - piled + 1, (edges[1:] + edges[:-1]) / 2))

    def _tied_above(self, rank: int) -> float:
        """Count the target rows level with that source row that a random tie-break would put above it."""
        value = self.source[-1 - rank]
        higher = np.count_nonzero(self.source > value)
        share = (rank + 1 - higher) / (np.count_nonzero(self.source == value) + 1)
        return float(share * np.count_nonzero(self.target == value))

    def end(self, ranks: tuple[int, ...] = (0,)) -> float:
        """Return the value past which the target goes on without the source, or infinity."""
        n_source, n_target = len(self.source), max(len(self.target), 1)
        tests = [
            (self.pile_up(rank, rank + _NEXT_ROWS), rank)
            for rank in ranks
            if rank < n_source
            and (rank <= _FEW_ROWS or self.above(rank) / n_target > weight_cap(n_source) * rank / n_source)
        ]
        p_value, rank = min(tests, default=(1.0, 0))
        return float(self.source[-1 - rank]) if p_value < GAP_LEVEL else np.inf

    def hole(self) -> tuple[float, float] | None:
        """Return the two neighbouring source values between which the target piles up, if it does.

        Only distinct values count, so that rounding makes no hole. The null is that the ratio there is
        no more than on the higher side, where a spacing's share of the next ones is Beta(1, their count).
        """
        probes = self.target[::_STRIDE]
        probes = probes[(self.source[0] < probes) & (probes < self.source[-1])]
        places = self.source.searchsorted(probes)
        places, counts = np.unique(places[self.source[places] != probes], return_counts=True)
        if counts.max(initial=0) < 2:
            return None
        place = places[counts.argmax()]
        below, above = (
            side[np.append(True, side[1:] != side[:-1])] for side in np.split(self.source, [place])
        )
        if min(len(below), len(above)) <= _NEXT_ROWS:
            return None
        piled = self._values_between(below[-1], above[0])
        beside = max(
            self._values_between(below[-1 - _NEXT_ROWS], below[-1]),
            self._values_between(above[0], above[_NEXT_ROWS]),
        )
        log_chance = special.betaln(beside + _NEXT_ROWS + 1, piled) - special.betaln(beside + 1, piled)
        is_hole = piled > 0 and log_chance + np.log(len(self.source)) < np.log(GAP_LEVEL)
        return (float(below[-1]), float(above[0])) if is_hole else None

    def _values_between(self, low: float, high: float) -> int:
        return len(
            np.unique(self.target[self.target.searchsorted(low, "right") : self.target.searchsorted(high)])
        )

    def has_heavy_tail(self) -> bool:
        """Say whether the target thins out too slowly for weights with a finite variance."""
        if not len(self.source):
            return False
        cap = weight_cap(len(self.source))
        inner = min(10, int(cap / 3))
        top_weight = self.above(inner) / max(len(self.target), 1) * len(self.source) / (inner + 1)
        return top_weight > cap / 4 and self.pile_up(inner, int(3 * cap)) < _HEAVY_LEVEL


def tail_shape(weights: Floats) -> float:
    """Return Hill's Pareto shape for the largest √n weights. Past 0.5 the variance is infinite."""
    ordered = np.sort(weights)
    positive = ordered[ordered.searchsorted(0, "right") :]
    top = positive[-1 - int(np.sqrt(len(positive))) :]
    return float(np.log(top[1:] / top[0]).mean()) if len(top) > 1 else 0.0
