"""The worst-case risk of one loss: the mean of its cross-fitted scores, at any sizes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from stability.arrays import Floats
from stability.inference import critical_value
from stability.inputs.batches import Batch
from stability.sets import Subsample, UncertaintySet
from stability.worst_case.crossfit import CrossFit, Scorer
from stability.worst_case.diagnostics import Diagnostics, Totals
from stability.worst_case.evidence import Evidence
from stability.worst_case.jagged import Allowance, allow_for_detail
from stability.worst_case.limits import Limits, rests_on_a_handful, risk_limits
from stability.worst_case.question import Question
from stability.worst_case.reach import beyond_the_sample, two_point_worst_case
from stability.worst_case.study import Study, run_all


@dataclass(frozen=True)
class RiskMeasurement:
    within: UncertaintySet
    evidence: Evidence
    loss_range: tuple[float, float]
    diagnostics: Diagnostics
    slack: Floats
    ceilings: tuple[Evidence, ...]
    """Other worst cases that the upper limit must hold as well."""
    unbounded: Any
    """Whether, at each size, the rows set no upper limit but the top of the loss's range."""
    warnings: tuple[str, ...]
    jagged: Allowance | None = field(default=None, kw_only=True)

    def own_limits(self, confidence_level: float) -> Limits:
        """Return the limits of the worst case that the selectors aim at."""
        return risk_limits(self.evidence, self.loss_range, confidence_level, self.slack)

    def limits(self, confidence_level: float) -> Limits:
        limits = self.own_limits(confidence_level)
        highs = [limits.high, np.where(self.unbounded, self.loss_range[1], -np.inf)]
        highs += [risk_limits(ceiling, self.loss_range, confidence_level).high for ceiling in self.ceilings]
        if rests_on_a_handful(self.evidence, self.loss_range):
            highs.append(two_point_worst_case(limits.high[0], self.loss_range, self.within))
        high = np.max(highs, axis=0)
        if self.jagged:
            high = self.jagged.moved(high, self.jagged.revealed.limits(confidence_level).high)
        return replace(limits, high=np.maximum.accumulate(high))


@dataclass(frozen=True)
class Risk:
    study: Study
    question: Question
    fit: CrossFit
    second_opinion: CrossFit | None = None
    """The default learner's fit, where the user gave another."""
    revealed: tuple[Risk, float] | None = None
    """The risk if the prediction shifted too, and the share of the way that the upper limit goes to it."""

    @classmethod
    def of(cls, study: Study, questions: Sequence[Question]) -> list[Risk]:
        allowed = allow_for_detail(study, questions)
        questions = [question for question, _ in allowed]
        fits = study.fit(questions)
        second_opinions: Sequence[CrossFit | None] = [None] * len(fits)
        if study.settings.learner is not None:
            second_opinions = study.fit(questions, default_learner=True)
        risks = [cls(study, *parts) for parts in zip(questions, fits, second_opinions, strict=True)]
        shares = {at: share for at, (_, share) in enumerate(allowed) if share}
        revealing = [replace(questions[at], reveals=True) for at in shares]
        for at, question, fit in zip(
            shares, revealing, study.fit(revealing, default_learner=True), strict=True
        ):
            risks[at] = replace(risks[at], revealed=(Risk(study, question, fit), shares[at]))
        return risks

    def measure(self, within: UncertaintySet) -> RiskMeasurement:
        """Score every row at ascending sizes that start from zero."""
        task, conclude = self.plan(within)
        return conclude(*self.study.add_up(task))

    def plan(
        self, within: UncertaintySet
    ) -> tuple[Callable[[Batch], list[Any]], Callable[..., RiskMeasurement]]:
        """Return the task for each block, and what makes a measurement of its sums."""
        study, question, sample = self.study, self.question, self.study.source.sample
        losses, scorer = question.losses(sample), self.fit.scorer(within)
        others = [fit.scorer(within) for fit in (self.second_opinion,) if fit]
        if within.reaches_past_sample and np.isfinite(losses.range[1]):
            others.append(self.fit.scorer(within, top=losses.range[1]))
        task = partial(_summarise, scorer, others, study.summariser(question), float(losses.values.mean()))
        if self.revealed is None:
            return task, partial(self._conclude, scorer)
        revealed, share = self.revealed
        other_task, conclude_other = revealed.plan(within)

        def conclude(own_sums: Any, other_sums: Any) -> RiskMeasurement:
            own, jagged = self._conclude(scorer, *own_sums), Allowance(conclude_other(*other_sums), share)
            doubts = jagged.doubts(own.evidence, question, study.source.sample)
            return replace(own, jagged=jagged, warnings=(*own.warnings, *doubts))

        return partial(run_all, [task, other_task]), conclude

    def _conclude(self, scorer: Scorer, totals: Totals, *summaries: Any) -> RiskMeasurement:
        study, question, sample = self.study, self.question, self.study.source.sample
        within, losses = scorer.within, question.losses(sample)
        evidence, *ceilings = (study.conclude(question, summary) for summary in summaries)

        unbounded, doubts = beyond_the_sample(scorer, sample)
        if self.second_opinion and (ceilings[0].mean - evidence.mean > 2 * ceilings[0].std_error).any():
            doubts.append("The default learner finds a worse case than yours, so the upper limit follows it.")
        return RiskMeasurement(
            within,
            evidence,
            losses.range,
            totals.diagnostics(self.fit.selectors[0].law.method, len(sample)),
            self.slack(within, evidence),
            tuple(ceilings),
            unbounded,
            (*study.doubts(question), *doubts),
        )

    def slack(self, within: UncertaintySet, evidence: Evidence) -> Floats:
        """Return how far errors in the thresholds may have pushed the estimate up."""
        if not isinstance(within, Subsample):
            return np.zeros(len(within.sizes))
        z = critical_value(evidence.samples, self.study.settings.confidence_level)
        slacks = [
            selector.threshold_slack(within.sizes, evidence.gap.units, z) for selector in self.fit.selectors
        ]
        return np.mean(slacks, axis=0)  # type: ignore[no-any-return]

    def weights(self, within: UncertaintySet) -> Floats:
        """Return each input row's L in a set of one size."""
        scorer = self.fit.scorer(within)
        return self.study.per_row(lambda batch: scorer(batch).weights[:, 0])


def _summarise(
    scorer: Scorer,
    others: list[Scorer],
    summarise: Callable[[Floats, Floats, Batch], Any],
    centre: float,
    batch: Batch,
) -> list[Any]:
    reader = scorer.fit.reader
    rows = reader.read(batch)
    scores = [each.score(rows, each.fit.split.deal(rows, batch)) for each in (scorer, *others)]
    totals = Totals.of(rows, scores[0], reader.question.losses(batch).baseline, centre)
    return [totals, *(summarise(each.score, each.gap, batch) for each in scores)]
