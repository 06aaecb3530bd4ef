"""How far a worst-case risk lies above the mean loss, from each row's score less its own loss."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stability.inputs.batches import Batch
from stability.worst_case.crossfit import Scorer, Scores
from stability.worst_case.limits import Measurement, allowances, excess_over, sampling_margins
from stability.worst_case.risk import Risk, RiskMeasurement


@dataclass(frozen=True)
class Rise:
    """The worst-case risk less the mean loss, with its interval."""

    estimate: float
    low: float
    high: float


def measure_rise(risk: Risk, scorer: Scorer, of_sample: Scores, curve: RiskMeasurement, at: int) -> Rise:
    """`of_sample` holds the learning sample's scores, and `at` is their size's place in the curve."""
    study, level = risk.study, risk.study.settings.confidence_level
    if len(study.source.sample) == study.source.n_rows:
        (total,) = _paired(risk, scorer, study.source.sample, of_sample)
    else:
        (total,) = study.add_up(partial(_paired, risk, scorer))
    paired = study.conclude(risk.question, total)
    (below, above), (pushed_up, pushed_down) = sampling_margins(paired, level), allowances(paired)

    # The curve's upper limit also holds cases that its selectors do not aim at, and so must this one.
    own, full = curve.own_limits(level), curve.limits(level)
    beyond = excess_over(own.high, full.high)[at]
    estimate = float(full.estimate[at] - full.estimate[0])
    low = min(paired.mean[0], estimate) - below[0] - pushed_up[0] - curve.slack[at]
    high = max(paired.mean[0], estimate) + above[0] + pushed_down[0] + beyond
    if paired.unknown_share:
        low *= 1 - paired.unknown_share
        high += paired.unknown_share * np.ptp(curve.loss_range)
    return Rise(estimate, float(max(low, 0)), float(min(high, curve.loss_range[1] - full.low[0])))


def measure_fall(metric: Measurement, at: int, confidence_level: float) -> Rise:
    """Return the rise in one less a metric, from size zero to another.

    The two values err together, so margins that take them as independent are on the safe side.
    """
    limits = metric.limits(confidence_level)
    below, above = limits.estimate - limits.low, limits.high - limits.estimate
    estimate = float(limits.estimate[0] - limits.estimate[at])
    low, high = estimate - np.hypot(below[0], above[at]), estimate + np.hypot(above[0], below[at])
    return Rise(estimate, float(max(low, 0)), float(min(high, 1)))


def _paired(risk: Risk, scorer: Scorer, batch: Batch, scores: Scores | None = None) -> list[Any]:
    scores = scores or scorer(batch)
    loss = risk.question.losses(batch).values
    return [risk.study.summariser(risk.question)(scores.score - loss[:, None], scores.gap, batch)]
