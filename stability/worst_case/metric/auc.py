"""AUC on a bad case.

AUC counts pairs of rows, so it is not linear in the likelihood ratio and no dual gives its lowest
value. A row's influence on the share of misordered pairs is a loss, though. Its worst case is found,
the influence is taken again about that population, and so on. Each size gets the lowest of these.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from stability.arrays import Bools, Floats
from stability.errors import InputError
from stability.inputs.batches import Batch
from stability.inputs.losses import Losses
from stability.sets import Subsample, UncertaintySet
from stability.worst_case.crossfit import CrossFit, Scorer, Scores
from stability.worst_case.metric.definitions import prediction_of
from stability.worst_case.metric.lowest import MetricMeasurement, add_up_cases, sample_weight
from stability.worst_case.question import Question
from stability.worst_case.risk import Risk, RiskMeasurement
from stability.worst_case.study import Study

NOTE = "This is the AUC on a bad case that a search found, and not a proven worst: the lowest may be lower."
_MOST_BINS = 1 << 14
_FEWEST_OF_A_CLASS = 8
_DILUTED = 0.8
_ALPHAS, _RADII = (0.5, 0.8), (0.1, 0.5)
"""The sizes about whose bad cases the influence is taken again. They depend on no size asked for."""


@dataclass(frozen=True)
class _Pairs:
    """The two classes' scores in several populations. The last axis of each array is the population."""

    edges: Floats
    misordered: Floats
    """The share of pairs in which the negative row scores higher, ties counting half."""
    influence: Floats
    """Of a negative and of a positive row in each bin of the score."""
    counted: Floats
    """How many equally weighted rows the scarcer class is worth."""

    @classmethod
    def of(cls, edges: Floats, score: Floats, is_positive: Bools, weights: Floats) -> _Pairs:
        bins = len(edges) + 1
        cell = is_positive * bins + edges.searchsorted(score)
        masses = np.stack([np.bincount(cell, line, 2 * bins) for line in weights.T], -1).reshape(2, bins, -1)
        totals = np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)
        shares = masses / totals
        under = shares.cumsum(axis=1) - shares / 2
        against = np.array([under[1], 1 - under[0]])
        misordered = (shares[0] * against[0]).sum(axis=0)
        squares = np.array([~is_positive, is_positive]) @ np.square(weights)
        counted = (np.square(totals[:, 0]) / np.maximum(squares, 1e-300)).min(axis=0)
        return cls(edges, misordered, (against - misordered) / totals, counted)

    def __getitem__(self, kept: Bools) -> _Pairs:
        return _Pairs(self.edges, self.misordered[kept], self.influence[..., kept], self.counted[kept])

    def influence_of(self, question: Question, batch: Batch) -> Floats:
        prediction = prediction_of(question, batch)
        place = self.edges.searchsorted(prediction.positive_score())
        return self.influence[prediction.actual_positive().astype(int), place]


@dataclass(frozen=True, eq=False)
class _Influence(Question):
    """The worst case of each row's influence on the share of misordered pairs, in one population."""

    pairs: _Pairs

    def losses(self, batch: Batch) -> Losses:
        values = self.pairs.influence_of(self, batch)[:, 0]
        return replace(batch.losses[self.model], values=values, range=(-np.inf, np.inf), baseline=None)

    def class_losses(self, batch: Batch) -> Floats:
        prediction = prediction_of(self, batch)
        is_positive = np.arange(len(prediction.classes)) == prediction.positive_code()
        place = self.pairs.edges.searchsorted(prediction.positive_score())
        return self.pairs.influence[is_positive.astype(int), place[:, None], 0]


@dataclass(frozen=True)
class _BadCase:
    scorer: Scorer
    pairs: _Pairs
    strength: Floats
    """One, or less where the selectors would keep too few of a class and some of every row is mixed in."""

    def weights(self, scores: Scores) -> Floats:
        return 1 + self.strength * (scores.weights - 1)

    def linearised(self, scores: Scores, batch: Batch) -> Scores:
        weights = self.weights(scores)
        score = self.pairs.misordered + weights * self.pairs.influence_of(
            self.scorer.fit.reader.question, batch
        )
        return replace(scores, score=score, gap=np.zeros_like(score), weights=weights)


class BadCaseAuc:
    def __init__(self, study: Study, question: Question) -> None:
        self.study, self.question, self._weight = study, question, sample_weight(study, question)
        prediction = prediction_of(question, study.source.sample)
        self._score, self._is_positive = prediction.positive_score(), prediction.actual_positive()
        if prediction.kind != "probabilities":
            raise InputError("AUC needs a score or a probability for each row, but the model gives labels.")
        for kind, rows in (("positive", self._is_positive), ("negative", ~self._is_positive)):
            if not self._weight[rows].any():
                raise InputError(f"There are no rows with a {kind} label, so AUC is not defined.")
        distinct = np.unique(self._score)
        self._edges = distinct[:: len(distinct) // _MOST_BINS + 1]

        within = study.settings.within
        self._fits = [self._fit(self._pairs(np.ones((len(self._weight), 1))))]
        for size in _ALPHAS if isinstance(within, Subsample) else _RADII:
            self._fits.append(self._fit(self._case(self._fits[-1], within.with_sizes(size)).pairs))

    def _fit(self, pairs: _Pairs) -> CrossFit:
        return self.study.fit([_Influence(self.question.model, self.question.shift, pairs)])[0]

    def _pairs(self, ratios: Floats) -> _Pairs:
        return _Pairs.of(self._edges, self._score, self._is_positive, ratios * self._weight[:, None])

    def _case(self, fit: CrossFit, within: UncertaintySet) -> _BadCase:
        scorer, sample = fit.scorer(within), self.study.source.sample
        ratios = np.empty((len(sample), len(within.sizes)))
        for block in sample.blocks():
            ratios[block] = scorer(sample.take(block), with_gap=False).weights
        strength = np.where(self._pairs(ratios).counted < _FEWEST_OF_A_CLASS, _DILUTED, 1.0)
        return _BadCase(scorer, self._pairs(1 + strength * (ratios - 1)), strength)

    def _worst(self, within: UncertaintySet) -> list[_BadCase]:
        found = [self._case(fit, within) for fit in self._fits]
        # A case that rests on few rows must be worse by more, or chance alone would often choose it.
        merits = [case.pairs.misordered - 0.25 / np.sqrt(case.pairs.counted) for case in found]
        best, cases = np.argmax(merits, axis=0) * (within.sizes > 0), []
        for number in np.unique(best):
            case, own = found[number], best == number
            scorer = case.scorer.fit.scorer(within.with_sizes(within.sizes[own]))
            cases.append(_BadCase(scorer, case.pairs[own], case.strength[own]))
        return cases

    def measure(self, within: UncertaintySet) -> MetricMeasurement:
        cases, sample = self._worst(within), self.study.source.sample
        diagnostics, (evidence,) = add_up_cases(self.study, self.question, [cases])
        counted, nothing = np.zeros((2, len(within.sizes)))
        for case in cases:
            counted[np.isin(within.sizes, case.scorer.within.sizes)] = case.pairs.counted
        doubts = tuple(doubt for doubt in self.study.doubts(self.question) if "cutoff" not in doubt)
        shortfall = RiskMeasurement(
            within, evidence, (0.0, 1.0), diagnostics, nothing, (), nothing > 0, doubts
        )
        return MetricMeasurement(shortfall, counted=counted * self.study.source.n_rows / len(sample))

    def as_risk(self, within: UncertaintySet) -> Risk:
        (case,) = self._worst(within)
        return Risk(self.study, case.scorer.fit.reader.question, case.scorer.fit)

    def weights(self, within: UncertaintySet) -> Floats:
        (case,) = self._worst(within)
        return self.study.per_row(lambda batch: case.weights(case.scorer(batch))[:, 0])
