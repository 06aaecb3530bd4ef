"""Find, for each size, the miss rate at which to aim the selectors.

This is Dinkelbach's iteration on held-out scores: aim at a rate, measure the rate that the
selectors reach, and aim there next, until it rises no more.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from stability.arrays import Bools, Floats, Ints
from stability.inference import Moments
from stability.inputs.batches import Batch
from stability.sets import UncertaintySet
from stability.worst_case.crossfit import Scorer, Scores
from stability.worst_case.metric.aims import Aims
from stability.worst_case.metric.definitions import ExcessMisses, cells_of

_FEWEST_COUNTED = 8
_STANDARD_ERRORS_AHEAD = 2.0
_NOTHING = 1e-6


@dataclass(frozen=True)
class AimedCase:
    """Selectors aimed at one rate. Arrays have an entry for each of their sizes."""

    scorer: Scorer
    rate: Floats
    """The miss rate that they reach on the learning sample."""
    denominator: Floats

    def linearised(self, scores: Scores, batch: Batch) -> Scores:
        question, counts = _counts(self.scorer, scores, batch)
        score = self.rate + (scores.score - (self.rate - question.rate) * counts) / self.denominator
        return replace(scores, score=score, gap=scores.gap / self.denominator)


def _counts(scorer: Scorer, scores: Scores, batch: Batch) -> tuple[ExcessMisses, Floats]:
    """Return what each row adds to the denominator in each worst case."""
    question = scorer.fit.reader.question
    assert isinstance(question, ExcessMisses)
    return question, scores.weights * question.ratio.counts[cells_of(question, batch)][:, None]


class Search:
    """Arrays have a row for each aim and a column for each size.

    Attributes
    ----------
    chosen : ndarray
        For each size, the aim that gives the estimate.
    ahead : ndarray
        The aim at the far end of its interval. Its selectors may keep fewer of the counted rows,
        so the lower limit must hold their value too.
    vanishes : ndarray
        Whether the search met a population with too few counted rows to measure.
    """

    def __init__(self, aims: Aims, within: UncertaintySet, sample: Batch, weight: Floats) -> None:
        self.aims, self.within, self._n_rows = aims, within, len(sample)
        self._blocks = []
        for block in sample.blocks():
            batch, rows = sample.take(block), aims.rows.take(np.arange(len(sample))[block])
            hands = list(aims.split.deal(rows, batch, with_gap=False))
            self._blocks.append((batch, weight[block], rows, hands))
        shape = len(aims.rates), len(within.sizes)
        self.rate, self.denominator, self.counted, self._error = np.full((4, *shape), np.nan)
        self._is_thin = np.zeros(shape, bool)
        self.vanishes = np.zeros(shape[1], bool)
        self.chosen = np.zeros(shape[1], int)
        self._try(self.chosen)
        self.vanishes |= self.of(self._is_thin, self.chosen) & (within.sizes > 0)
        while ((further := self._towards(self.of(self.rate, self.chosen))) > self.chosen).any():
            self.chosen = further
        reach = self.of(self.rate + _STANDARD_ERRORS_AHEAD * self._error, self.chosen)
        self.ahead = self._towards(reach)
        if self._can_leave_out_counted_rows():
            # Then a worst case may keep any few of them, and the lowest value is an extreme and no mean.
            self.vanishes |= self.of(self._is_thin, self._last()) & (within.sizes > 0)

    @staticmethod
    def of(table: Floats | Bools, aim: Ints) -> np.ndarray:
        return table[aim, np.arange(len(aim))]

    def cases(self, aim: Ints, *, to_top: bool = False) -> list[AimedCase]:
        """Return the selectors of each size's aim. With `to_top`, they may move mass to unseen misses."""
        cases = []
        for number in np.unique(aim):
            own = aim == number
            top = 1 - self.aims.rates[number] if to_top else None
            scorer = self.aims[number].scorer(self.within.with_sizes(self.within.sizes[own]), top)
            cases.append(AimedCase(scorer, self.rate[number, own], self.denominator[number, own]))
        return cases

    def fewest_hits(self) -> Floats:
        """Return a low value for the hits that any population keeps. The last aim keeps the fewest."""
        last = self._last()
        hits, counted = self.of(self.denominator * (1 - self.rate), last), self.of(self.counted, last)
        return hits * (1 - _STANDARD_ERRORS_AHEAD / np.sqrt(np.maximum(counted, 1))).clip(0)

    def _last(self) -> Ints:
        last = (len(self.aims.rates) - 1) * (self.within.sizes > 0)
        self._try(last)
        return last

    def _towards(self, rates: Floats) -> Ints:
        """Return the aim nearest to each rate, or the last before it that keeps enough counted rows."""
        aim = np.maximum(self.aims.nearest(rates), self.chosen) * (self.within.sizes > 0)
        while True:
            self._try(aim)
            is_thin = self.of(self._is_thin, aim) & (aim > self.chosen)
            if not is_thin.any():
                return aim
            self.vanishes |= is_thin
            aim = aim - is_thin

    def _try(self, aim: Ints) -> None:
        is_new = np.isnan(self.of(self.rate, aim))
        for number in np.unique(aim[is_new]):
            self._measure(number, np.flatnonzero(is_new & (aim == number)))

    def _measure(self, number: int, sizes: Ints) -> None:
        fit = self.aims[number]
        scorer, total = fit.scorer(self.within.with_sizes(self.within.sizes[sizes])), None
        squares, by_fold = np.zeros(len(sizes)), np.zeros((fit.split.n_folds, len(sizes)))
        for batch, weight, rows, hands in self._blocks:
            scores = scorer.score(fit.reader.rows(rows.mutable, rows.immutable, batch), hands)
            question, counts = _counts(scorer, scores, batch)
            part = Moments.of(np.hstack([scores.score, counts]).T, weight, batch.groups)
            total = part if total is None else total + part
            squares += np.square(weight) @ np.square(counts)
            by_fold += (
                np.equal.outer(np.arange(len(by_fold)), fit.split.of_batch(batch)[0]) * weight
            ) @ counts
        assert total is not None
        excess, denominator = np.split(total.mean, 2)
        counted = np.square(denominator) / np.maximum(squares, 1e-300)
        is_thin = counted < _FEWEST_COUNTED
        if self._can_leave_out_counted_rows():
            is_thin |= (by_fold <= _NOTHING * denominator).any(axis=0)
        # With nothing counted the rate stays at the aim, and its interval is as wide as can be.
        denominator = np.maximum(denominator, 1 / self._n_rows**2)
        at = number, sizes
        self.rate[at] = (question.rate + excess / denominator).clip(0, 1)
        self._error[at] = total.std_error[: len(sizes)] / denominator
        self.denominator[at], self.counted[at], self._is_thin[at] = denominator, counted, is_thin

    def _can_leave_out_counted_rows(self) -> bool:
        """Whether W tells for sure that some rows are not counted, so that a selector may keep only those."""
        known = sum(self.aims.reader.by_mutable.outcomes)
        counts = self.aims.ratio.counts
        return any(not counts[np.arange(4) & known == cell & known].any() for cell in range(4))
