"""The lowest value of a metric that is a ratio: recall, specificity, precision, NPV or F1.

With c a row's misses and b what it adds to the denominator, the worst miss rate is the smallest s
at which the worst case of the loss c − s·b is at most zero.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from stability.arrays import Bools, Floats
from stability.errors import InputError
from stability.nuisance.cells import Cells
from stability.sets import UncertaintySet
from stability.worst_case.jagged import Allowance, allow_for_detail
from stability.worst_case.limits import allowances
from stability.worst_case.metric.aims import Aims
from stability.worst_case.metric.definitions import RATIOS, cells_of, prediction_of
from stability.worst_case.metric.lowest import MetricMeasurement, add_up_cases, sample_weight
from stability.worst_case.metric.search import AimedCase, Search
from stability.worst_case.question import Question
from stability.worst_case.reach import beyond_the_sample, two_point_worst_case
from stability.worst_case.risk import Risk, RiskMeasurement
from stability.worst_case.study import Study

_HANDFUL = 12
_FEWEST_ROWS_TO_LEARN_FROM = 40
_LARGE_CELL = 20


class LowestRatio:
    def __init__(self, study: Study, question: Question, metric: str) -> None:
        self._jagged_share = 0.0
        if not question.reveals:
            ((question, self._jagged_share),) = allow_for_detail(study, [question])
        self.study, self.question, self.metric, self.ratio = study, question, metric, RATIOS[metric]
        sample = study.source.sample
        self._weight, self._cells = sample_weight(study, question), cells_of(question, sample)
        self._is_counted = (self.ratio.counts[self._cells] > 0) & (self._weight > 0)
        if not self._is_counted.any():
            prediction = prediction_of(question, sample)
            positive = prediction.classes[prediction.positive_code()]
            raise InputError(
                f"There are no {self.ratio.counted}, so {metric} is not defined. The positive class is "
                f"{positive!r}, and the cutoff is {prediction.cutoff:g}."
            )
        learner = None if question.reveals else study.settings.learner
        self._aims = Aims(study, question, self.ratio, learner)
        self._second_opinion = None if learner is None else Aims(study, question, self.ratio, None)
        self._revealed = (
            LowestRatio(study, replace(question, reveals=True), metric) if self._jagged_share else None
        )

    def _search(self, within: UncertaintySet, aims: Aims | None = None) -> Search:
        return Search(aims or self._aims, within, self.study.source.sample, self._weight)

    def measure(self, within: UncertaintySet) -> MetricMeasurement:
        own = self._measure(within)
        if self._revealed is None:
            return own
        jagged = Allowance(self._revealed.measure(within), self._jagged_share)
        doubts = (*own.warnings, *jagged.doubts(own.evidence, self.question, self.study.source.sample))
        return replace(own, shortfall=replace(own.shortfall, warnings=doubts), jagged=jagged)

    def _measure(self, within: UncertaintySet) -> MetricMeasurement:
        study, question, sample = self.study, self.question, self.study.source.sample
        search = self._search(within)
        cases, ceilings, vanishes = search.cases(search.chosen), [], search.vanishes
        if (search.ahead > search.chosen).any():
            ceilings.append(search.cases(search.ahead))
        if within.reaches_past_sample:
            ceilings.append(search.cases(search.ahead, to_top=True))
        if self._second_opinion:
            other = self._search(within, self._second_opinion)
            ceilings += [other.cases(other.chosen), other.cases(other.ahead)]
            vanishes = vanishes | other.vanishes
        diagnostics, (evidence, *others) = add_up_cases(study, question, [cases, *ceilings])

        slack, crowded = np.zeros(len(within.sizes)), np.zeros(len(within.sizes), bool)
        for case in cases:
            own = np.isin(within.sizes, case.scorer.within.sizes)
            slack[own] = self._risk(case).slack(case.scorer.within, evidence) / case.denominator
            crowded[own] = beyond_the_sample(case.scorer, sample)[0]
        unbounded = crowded | (vanishes & (not self._cells_are_large()))
        doubts = (*study.doubts(question), *self._doubts(within, unbounded))
        shortfall = RiskMeasurement(
            within, evidence, (0.0, 1.0), diagnostics, slack, tuple(others), unbounded, doubts
        )
        counted = search.of(search.counted, search.chosen) * study.source.n_rows / len(sample)
        # Only the counted rows teach the learner, which so misses more than its gap shows.
        measurement = MetricMeasurement(shortfall, counted=counted, further_allowance=allowances(evidence)[1])
        if not self._is_a_handful():
            return measurement
        unshifted = 1 - measurement.limits(study.settings.confidence_level).low[0]
        return replace(measurement, at_least=self._most_spread_out(unshifted, search) * (within.sizes > 0))

    def _doubts(self, within: UncertaintySet, unbounded: Bools) -> list[str]:
        doubts = []
        if self._is_a_handful() and within.sizes.any():
            doubts.append(
                f"The model is wrong on {self._misses():,} of {self._is_counted.sum():,} "
                f"{self.ratio.counted}. That is too few to learn where {self.metric} is lowest, so the "
                "lower limit lets the misses gather wherever the set allows."
            )
        if unbounded.any():
            doubts.append(
                f"From {within.size_name} {within.sizes[unbounded.argmax()]:g} the worst case may hold "
                f"too few {self.ratio.counted} to measure {self.metric}, so the lower limit is 0. "
                "A smaller set, or more immutable columns, would keep more of them."
            )
        if within.reaches_past_sample and within.sizes.any():
            doubts.append(
                "This set can put mass on outcomes too rare to have been seen, so the lower limit counts "
                "them as misses."
            )
        return doubts

    def _misses(self) -> int:
        return int(self.ratio.misses[self._cells[self._is_counted]].sum())

    def _is_a_handful(self) -> bool:
        return bool(self._misses() <= _HANDFUL or self._is_counted.sum() < _FEWEST_ROWS_TO_LEARN_FROM)

    def _most_spread_out(self, rate: float, search: Search) -> Floats:
        """Return the miss rate with the most misses and the fewest hits that the set allows."""
        ratio, within = self.ratio, search.within
        denominator = float(self._weight @ ratio.counts[self._cells])
        misses = two_point_worst_case(min(rate * denominator, 1), (0, 1), within)
        fixed = np.arange(4) & sum(self._aims.reader.by_immutable.outcomes)
        if all(np.ptp(ratio.counts[fixed == value]) == 0 for value in fixed):
            return np.minimum(misses / denominator, 1)
        others = two_point_worst_case(1 - (1 - rate) * denominator / ratio.worth_of_hit, (0, 1), within)
        hits = ratio.worth_of_hit * (1 - others).clip(0)
        if self._is_counted.sum() >= _FEWEST_ROWS_TO_LEARN_FROM:
            hits = np.maximum(hits, search.fewest_hits())
        return misses / (misses + hits)

    def _cells_are_large(self) -> bool:
        """Whether every value of W and Z has rows enough, so that no lower value can hide in a small one."""
        features = self._aims.rows.mutable + self._aims.rows.immutable
        if not features.is_discrete:
            return False
        sizes = np.bincount(Cells.fit(features).of(features)[self._is_counted])
        return bool(sizes[sizes > 0].min() >= _LARGE_CELL)

    def _risk(self, case: AimedCase) -> Risk:
        return Risk(self.study, case.scorer.fit.reader.question, case.scorer.fit)

    def as_risk(self, within: UncertaintySet) -> Risk:
        """Return the risk whose worst case, in a set of one size, is where the metric is lowest."""
        search = self._search(within)
        return self._risk(*search.cases(search.chosen))

    def weights(self, within: UncertaintySet) -> Floats:
        return self.as_risk(within).weights(within)
