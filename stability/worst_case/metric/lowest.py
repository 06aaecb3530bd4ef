"""What every metric shares. One less the metric is a risk, measured by the mean of a linearised score."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from stability.arrays import Floats
from stability.inputs.batches import Batch
from stability.worst_case.crossfit import Scorer, Scores
from stability.worst_case.diagnostics import Diagnostics, Totals
from stability.worst_case.evidence import Evidence
from stability.worst_case.jagged import Allowance
from stability.worst_case.limits import Limits, unseen_share
from stability.worst_case.question import Question
from stability.worst_case.risk import RiskMeasurement
from stability.worst_case.study import Study


@dataclass(frozen=True)
class MetricMeasurement:
    shortfall: RiskMeasurement
    """Of one less the metric."""
    at_least: Floats | float = 0.0
    """What the shortfall's upper limit must reach."""
    counted: Floats | float = np.inf
    """How many equally weighted rows the metric rests on."""
    further_allowance: Floats | float = 0.0
    jagged: Allowance | None = None

    @property
    def evidence(self) -> Evidence:
        return self.shortfall.evidence

    @property
    def diagnostics(self) -> Diagnostics:
        return replace(self.shortfall.diagnostics, constant_risk=None)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.shortfall.warnings

    def limits(self, confidence_level: float) -> Limits:
        risk = self.shortfall.limits(confidence_level)
        unseen = unseen_share(self.evidence, self.counted, confidence_level)
        high = np.maximum(risk.high, np.maximum(risk.estimate + unseen * (1 - risk.estimate), self.at_least))
        high = np.minimum(high + self.further_allowance, 1)
        if self.jagged:
            high = self.jagged.moved(high, 1 - self.jagged.revealed.limits(confidence_level).low)
        low = np.minimum(risk.low, (1 - unseen) * risk.estimate)
        return Limits(1 - risk.estimate, risk.std_error, 1 - np.maximum.accumulate(high), 1 - low)


class Case(Protocol):
    """One fit's selectors at some of the sizes, with the metric linearised about their population."""

    @property
    def scorer(self) -> Scorer: ...

    def linearised(self, scores: Scores, batch: Batch) -> Scores: ...


def sample_weight(study: Study, question: Question) -> Floats:
    """Return the weights under which the learning sample stands for the population asked about."""
    sample, mix = study.source.sample, study.case_mix(question)
    weight = np.ones(len(sample)) if sample.weight is None else sample.weight
    weight = weight if mix is None else weight * mix.ratio
    return weight / weight.sum()


def add_up_cases(
    study: Study, question: Question, curves: Sequence[Sequence[Case]]
) -> tuple[Diagnostics, list[Evidence]]:
    """Score every row. Each curve's cases hold each size once, and all read the same features.

    The diagnostics are the first curve's.
    """
    totals, *summaries = study.add_up(partial(_summarise, curves, study.summariser(question)))
    method = curves[0][0].scorer.fit.selectors[0].law.method
    diagnostics = totals.diagnostics(method, len(study.source.sample))
    return diagnostics, [study.conclude(question, summary) for summary in summaries]


def _summarise(
    curves: Sequence[Sequence[Case]], summarise: Callable[[Floats, Floats, Batch], Any], batch: Batch
) -> list[Any]:
    first, whole = curves[0][0].scorer.fit, []
    rows = first.reader.read(batch)
    hands = list(first.split.deal(rows, batch))

    def scored(case: Case) -> Scores:
        own = case.scorer.fit.reader.rows(rows.mutable, rows.immutable, batch)
        return case.linearised(case.scorer.score(own, hands), batch)

    for cases in curves:
        parts = [scored(case) for case in cases]
        order = np.argsort(np.concatenate([case.scorer.within.sizes for case in cases]))
        score, gap, weights = (
            np.hstack([getattr(part, name) for part in parts])[:, order]
            for name in ("score", "gap", "weights")
        )
        whole.append(Scores(score, gap, weights, parts[0].conditional_loss))
    return [Totals.of(rows, whole[0], None, 0.0), *(summarise(each.score, each.gap, batch) for each in whole)]
