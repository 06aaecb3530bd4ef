"""Cross-fitted selectors, each aimed at one miss rate on a fixed grid."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from stability.arrays import Floats, Ints
from stability.worst_case.crossfit import CrossFit, selector_of
from stability.worst_case.metric.definitions import ExcessMisses, Ratio, cells_of
from stability.worst_case.metric.fixed_outcome import FixedOutcomeLaw
from stability.worst_case.metric.moving_outcome import MovingOutcomeLaws
from stability.worst_case.metric.reader import OutcomeReader
from stability.worst_case.question import Question
from stability.worst_case.selector import Selector
from stability.worst_case.study import Study


def _angle(rate: Floats | float) -> Floats:
    """Return a rate on the scale where its sampling error is the same everywhere."""
    return np.arcsin(np.sqrt(np.clip(rate, 0, 1)))


class Aims:
    """The outcomes are learned once. A rate's selectors are built when first asked for.

    A selector aimed a little off the worst rate loses only the square of the distance, so a step of
    the order of n^(−1/4) keeps that loss under the sampling error. The grid depends on no size.
    """

    def __init__(self, study: Study, question: Question, ratio: Ratio, learner: Any) -> None:
        self._study, self._question, self.ratio, self.split = study, question, ratio, study.split
        sample, settings = study.source.sample, study.settings
        self.reader = OutcomeReader.of(question, sample)
        self.rows, cells = self.reader.read(sample), cells_of(question, sample)
        shares = np.bincount(cells, sample.weight, 4)
        counted = np.mean(ratio.counts[cells] > 0) * study.source.n_rows
        self._step = min(0.5 * counted**-0.25, 0.12)
        # Just under the unshifted rate, some rows are worse than the aim even if all are alike.
        self._start = max(float(_angle(shares @ ratio.misses / (shares @ ratio.counts))) - self._step, 0)
        self.rates = np.sin(np.arange(self._start, np.pi / 2 - self._step / 2, self._step)) ** 2

        self._folds = [
            (fold != number, learner, settings.seed + number)
            for fold in self.split.fold
            for number in range(self.split.n_folds)
        ]
        laws = FixedOutcomeLaw if self.reader.by_immutable.outcomes else MovingOutcomeLaws
        calls = [(self.reader, ratio, self.rows, cells, *fold) for fold in self._folds]
        self._learned: list[Any] = list(settings.workers.run(laws.fit, calls, "Learning", len(calls)))
        self._fits: dict[int, CrossFit] = {}

    def nearest(self, rates: Floats) -> Ints:
        return np.rint((_angle(rates) - self._start) / self._step).astype(int).clip(0, len(self.rates) - 1)

    def __getitem__(self, number: int) -> CrossFit:
        if number not in self._fits:
            question = ExcessMisses(
                self._question.model,
                self._question.shift,
                self.ratio,
                self.rates[number],
                reveals=self._question.reveals,
            )
            calls = [(question, at) for at in range(len(self._folds))]
            selectors = list(self._study.settings.workers.run(self._selector, calls, "Learning", len(calls)))
            self._fits[number] = CrossFit(replace(self.reader, question=question), self.split, selectors)
        return self._fits[number]

    def _selector(self, question: ExcessMisses, at: int) -> Selector:
        is_train, _, seed = self._folds[at]
        rows = replace(self.rows, loss=question.losses(self._study.source.sample).values)
        law = self._learned[at].at(self.ratio.excess(question.rate))
        mix = self._study.case_mix(question)
        return selector_of(law, rows, np.flatnonzero(is_train), mix.ratio if mix else None, seed)
