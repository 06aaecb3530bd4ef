"""One model's worst case less another's, each under its own, from paired scores."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stability.arrays import Floats
from stability.inputs.batches import Batch
from stability.sets import UncertaintySet
from stability.worst_case.crossfit import Scorer
from stability.worst_case.evidence import Evidence
from stability.worst_case.limits import (
    Limits,
    allowances,
    excess_over,
    least_margin,
    sampling_margins,
    unseen_share,
    within_range,
)
from stability.worst_case.question import Question
from stability.worst_case.risk import Risk, RiskMeasurement

_SHARE_OF_COMMON_ALLOWANCE = 0.5
_LEAST_INFLATION = 1.25


@dataclass(frozen=True)
class DifferenceMeasurement:
    evidence: Evidence
    first: RiskMeasurement
    second: RiskMeasurement
    predict_alike: bool

    diagnostics = None

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.first.warnings + self.second.warnings

    def limits(self, confidence_level: float) -> Limits:
        paired = self.evidence
        if self.predict_alike and not (paired.std_error.any() or paired.mean.any()):
            return Limits(*np.zeros((4, len(paired.mean))))
        first, second = (part.own_limits(confidence_level) for part in (self.first, self.second))
        estimate = first.estimate - second.estimate
        below, above = self._margins(confidence_level)
        # Each curve was smoothed across its sizes, and the paired mean was not.
        low = np.minimum(estimate, paired.mean) - below - _reach(self.second, second, confidence_level)
        high = np.maximum(estimate, paired.mean) + above + _reach(self.first, first, confidence_level)
        return within_range(Limits(estimate, paired.std_error, low, high), self._range, paired.unknown_share)

    @property
    def _range(self) -> tuple[float, float]:
        (first_bottom, first_top), (second_bottom, second_top) = self.first.loss_range, self.second.loss_range
        return first_bottom - second_top, first_top - second_bottom

    def _margins(self, confidence_level: float) -> tuple[Floats, Floats]:
        """Return how far the truth may lie below and above, by chance and by either learner's error."""
        paired, pair = self.evidence, (self.first, self.second)
        below, above = sampling_margins(paired, confidence_level)

        # Errors that the two selectors share cancel. Their gaps' paired noise tells how many they share.
        apart = np.hypot(*(part.evidence.gap.std_error for part in pair))
        unshared = np.divide(paired.gap.std_error, apart, out=np.zeros_like(apart), where=apart > 0)
        cancelled = 1 - _SHARE_OF_COMMON_ALLOWANCE * unshared.clip(0, 1)
        (first_up, first_down), (second_up, second_down) = (allowances(part.evidence) for part in pair)
        for raises, lowers in (
            (second_down, first_down),
            (first_up + self.first.slack, second_up + self.second.slack),
        ):
            common = cancelled * np.minimum(raises, lowers)
            below, above = below + raises - common, above + lowers - common

        # Pairing cancels noise in the rows but not in the fits, so that counts for more than in one risk.
        least = least_margin(paired, confidence_level, _LEAST_INFLATION)
        unseen = unseen_share(paired, paired.samples[0].units, confidence_level)
        down, up = (np.maximum(least, unseen * abs(end) if np.isfinite(end) else 0) for end in self._range)
        return np.maximum(below, down), np.maximum(above, up)


def _reach(part: RiskMeasurement, own: Limits, confidence_level: float) -> Floats:
    """Return how far a risk's upper limit lies past the worst case that its selectors aim at."""
    return excess_over(own.high, part.limits(confidence_level).high)


@dataclass(frozen=True)
class Difference:
    first: Risk
    second: Risk

    def measure(self, within: UncertaintySet) -> DifferenceMeasurement:
        measured = {risk.question: risk.measure(within) for risk in (self.first, self.second)}
        return measure_pairs([self], measured)[0]


def measure_pairs(
    differences: Sequence[Difference], measured: Mapping[Question, RiskMeasurement]
) -> list[DifferenceMeasurement]:
    """Measure differences under one shift in one pass, which scores each model once for all its pairs."""
    study, question = differences[0].first.study, differences[0].first.question
    if study.case_mix(question) and len(differences) > 1:  # each keeps every row's scores until it concludes
        return [measure_pairs([difference], measured)[0] for difference in differences]
    pairs = [(each.first.question, each.second.question) for each in differences]
    fits = {risk.question: risk.fit for each in differences for risk in (each.first, each.second)}
    scorers = {own: fit.scorer(measured[own].within) for own, fit in fits.items()}
    summaries = study.add_up(partial(_summarise, scorers, pairs, study.summariser(question)))
    return [
        DifferenceMeasurement(
            study.conclude(first, summary),
            measured[first],
            measured[second],
            predict_alike(study.source.sample, first.model, second.model),
        )
        for (first, second), summary in zip(pairs, summaries, strict=True)
    ]


def predict_alike(sample: Batch, model: str, against: str) -> bool:
    """Whether two models are the same as far as the rows show. Equal losses alone may be chance."""
    own, other = sample.losses[model], sample.losses[against]
    same_losses = np.array_equal(own.values, other.values)
    if own.prediction is None or other.prediction is None:
        return same_losses
    return same_losses and np.array_equal(own.prediction.values, other.prediction.values)


def _summarise(
    scorers: Mapping[Question, Scorer],
    pairs: Sequence[tuple[Question, Question]],
    summarise: Callable[[Floats, Floats, Batch], Any],
    batch: Batch,
) -> list[Any]:
    scores = {question: scorer(batch) for question, scorer in scorers.items()}
    return [
        summarise(scores[own].score - scores[other].score, scores[own].gap - scores[other].gap, batch)
        for own, other in pairs
    ]
