"""Evidence becomes the interval to act on: sampling error, plus an allowance for the learner's.

A selector that errs picks a case that is not the worst, so held-out scores run low, and the same
selector scores high on the rows it learned from. The gap between the two brackets the truth.
Errors in the threshold act the other way round, and make the gap negative.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.optimize import isotonic_regression

from stability.arrays import Floats, Ints
from stability.inference import critical_value, margins
from stability.worst_case.diagnostics import Diagnostics
from stability.worst_case.evidence import Evidence

_SHARE_OF_GAP = 0.7
_SHARE_OF_GAP_VARIANCE = 0.5
_LEAST_INFLATION = 1.13
_ENOUGH_TO_LEARN = 2_500
_HANDFUL = 12


@dataclass(frozen=True)
class Limits:
    estimate: Floats
    std_error: Floats
    low: Floats
    high: Floats

    def __getitem__(self, sizes: Ints) -> Limits:
        return Limits(self.estimate[sizes], self.std_error[sizes], self.low[sizes], self.high[sizes])


class Measurement(Protocol):
    """What one pass over the rows found, at ascending sizes that start from zero."""

    @property
    def evidence(self) -> Evidence: ...

    @property
    def diagnostics(self) -> Diagnostics | None: ...

    @property
    def warnings(self) -> tuple[str, ...]: ...

    def limits(self, confidence_level: float) -> Limits: ...


def allowances(evidence: Evidence) -> tuple[Floats, Floats]:
    """Return how far the learners' errors may have pushed the estimate up, and how far down."""
    # Where most rows were only scored, sampling error no longer hides what the gap fails to show.
    share = _SHARE_OF_GAP + (1 - _SHARE_OF_GAP) * (1 - _learning_share(evidence))
    return share * np.maximum(-evidence.gap.mean, 0), share * np.maximum(evidence.gap.mean, 0)


def sampling_margins(evidence: Evidence, confidence_level: float) -> tuple[Floats, Floats]:
    """Return the margins for chance, which counts the chance in what the selectors learned."""
    share = _SHARE_OF_GAP_VARIANCE + (1 - _SHARE_OF_GAP_VARIANCE) * (1 - _learning_share(evidence))
    return margins(evidence.samples, confidence_level, share * np.square(evidence.gap.std_error))


def _learning_share(evidence: Evidence) -> float:
    return min(evidence.gap.units / evidence.samples[0].units, 1.0) ** 0.5


def rising(evidence: Evidence, loss_range: tuple[float, float]) -> Floats:
    """Return the nearest curve that starts at the mean loss, never falls, and stays in range."""
    curve, variance = evidence.mean.copy(), np.square(evidence.std_error)
    if len(curve) > 2 and variance.any():
        precision = 1 / np.maximum(variance[1:] / variance.max(), 1e-3)
        curve[1:] = isotonic_regression(curve[1:], weights=precision).x
    return np.maximum.accumulate(curve).clip(*loss_range)


def risk_limits(
    evidence: Evidence, loss_range: tuple[float, float], confidence_level: float, slack: Floats | float = 0.0
) -> Limits:
    """Return the limits of a worst-case risk. `slack` is a further allowance on the lower end."""
    bottom, top = loss_range
    estimate = rising(evidence, loss_range)
    below, above = sampling_margins(evidence, confidence_level)
    pushed_up, pushed_down = allowances(evidence)
    # The true rise is near the geometric mean of the held-out rise and the training rise. That is
    # the share of the gap where the rise is clear, and less where the learner has found only noise.
    rise = estimate - estimate[0] + above
    below, above = below + pushed_up + slack, above + np.sqrt(rise * (rise + 2 * pushed_down)) - rise

    # Few rows can hide a real effect from both sets of scores, and more so the less settled the selectors.
    shortage = np.clip(np.sqrt(_ENOUGH_TO_LEARN / _independent_rows(evidence)) - 1, 0, 1.5)
    above = above + 2 * shortage * evidence.gap.std_error

    least = least_margin(evidence, confidence_level, _LEAST_INFLATION)
    below, above = np.maximum(below, least), np.maximum(above, least)

    # An outcome this rare may be absent from the sample, however small the variance looks.
    unseen = unseen_share(evidence, evidence.samples[0].units, confidence_level)
    if np.isfinite(bottom):
        below = np.maximum(below, unseen * (estimate - bottom))
    if np.isfinite(top):
        above = np.maximum(above, unseen * (top - estimate))
    limits = Limits(estimate, evidence.std_error, estimate - below, np.maximum.accumulate(estimate + above))
    return within_range(limits, loss_range, evidence.unknown_share)


def least_margin(evidence: Evidence, confidence_level: float, inflation: float) -> Floats:
    """Return a floor for the margins past size zero, since folds learn from one another's rows."""
    return np.append(
        0, inflation * critical_value(evidence.samples, confidence_level) * evidence.std_error[1:]
    )


def unseen_share(evidence: Evidence, units: Floats | float, confidence_level: float) -> Floats | float:
    """Return how common an outcome may be that none of so many units shows."""
    square = critical_value(evidence.samples, confidence_level) ** 2
    return square / (units * _independent_rows(evidence) / evidence.samples[0].units + square)


def _independent_rows(evidence: Evidence) -> float:
    """Return the number of rows or, with groups, a number between that of rows and that of groups."""
    units = evidence.samples[0].units
    return float(np.sqrt(units * max(evidence.grouped_rows, units)))


def excess_over(limit: Floats, other: Floats) -> Floats:
    """Return how far the other limit lies above this one, or zero. Both may be infinite."""
    return np.subtract(other, limit, out=np.zeros_like(other), where=other > limit)


def within_range(limits: Limits, value_range: tuple[float, float], unknown_share: float = 0.0) -> Limits:
    """Let the unknown share of the population take any value in the range, and keep to that range."""
    low, high = limits.low, limits.high
    if unknown_share:
        low, high = (
            (1 - unknown_share) * end + unknown_share * extreme
            for end, extreme in zip((low, high), value_range, strict=True)
        )
    return replace(limits, low=low.clip(*value_range), high=high.clip(*value_range))


def rests_on_a_handful(evidence: Evidence, loss_range: tuple[float, float]) -> bool:
    """Whether a bounded loss is all but zero, save for too few rows to learn from."""
    events = evidence.mean[0] - loss_range[0]
    return bool(np.isfinite(loss_range).all() and events**2 <= _HANDFUL * evidence.std_error[0] ** 2)
