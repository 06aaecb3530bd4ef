"""Worst cases that must keep some means, such as a prevalence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from stability.arrays import Floats
from stability.checks import check_number
from stability.dro.prices import search_prices
from stability.errors import InputError
from stability.sets import UncertaintySet
from stability.sets.convex import maximise, weight_variable


@dataclass(frozen=True, eq=False)
class MeanConstraint:
    """A linear constraint on the weights: what the shifted mean E[L·values] may be.

    With no limit given, the mean stays what it is in the sample.

    Parameters
    ----------
    values : array of shape (rows,)
        A number for each row. A 0/1 label makes the mean a prevalence.
    equals : float, optional
        The value that the mean must take.
    low, high : float, optional
        Limits on the mean, in place of `equals`.
    """

    values: Any
    _: KW_ONLY
    equals: float | None = None
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        for name in ("equals", "low", "high"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name))
        if self.equals is not None and (self.low is not None or self.high is not None):
            raise InputError("A constraint takes `equals`, or `low` and `high`, but not both.")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise InputError(f"The constraint is infeasible: low={self.low:g} is above high={self.high:g}.")

    def limits(self, sample_mean: float) -> tuple[float, float]:
        """Return the lowest and highest mean allowed."""
        if self.low is None and self.high is None:
            mean = sample_mean if self.equals is None else self.equals
            return mean, mean
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high


def constrained_weights(
    values: Floats,
    masses: Floats,
    within: UncertaintySet,
    size: float,
    columns: Floats,
    constraints: Sequence[MeanConstraint],
) -> tuple[Floats, Floats, Floats]:
    """Return the worst weights, the price of each constraint, and what those prices charge each row.

    The unconstrained worst case of the values less the charges bounds the constrained one from above.
    """
    means = columns @ masses
    limits = np.array([each.limits(mean) for each, mean in zip(constraints, means, strict=True)])
    # Values of order 1 keep the solvers accurate at any scale.
    spreads = np.ptp(columns, axis=1)
    spreads = np.where(spreads > 0, spreads, np.maximum(np.abs(means), 1))
    standard = (columns - means[:, None]) / spreads[:, None]
    limits = (limits - means[:, None]) / spreads[:, None]
    unit = float(np.ptp(values)) or 1.0
    problem = ((values - values.min()) / unit, masses, within.with_sizes(size), standard, limits)
    weights, prices = search_prices(*problem) or _solve_conic(*problem)
    binding = np.where(prices > 0, limits[:, 1], np.where(prices < 0, limits[:, 0], 0))
    return weights, unit * prices / spreads, unit * (prices @ standard - prices @ binding)


def _solve_conic(
    values: Floats, masses: Floats, within: UncertaintySet, columns: Floats, limits: Floats
) -> tuple[Floats, Floats]:
    """Solve for every weight. This takes any set, and is what proves constraints infeasible."""
    count = len(values)
    counts = masses * count  # Coefficients near 1 keep the solver accurate.
    weights = weight_variable(count)
    sides = []
    for index, (low, high) in enumerate(limits):
        shifted = (counts * columns[index]) @ weights
        if low == high:
            sides.append((index, 1, shifted == high * count))
        else:
            both = [(1, high), (-1, low)]
            sides += [(index, s, s * shifted <= s * end * count) for s, end in both if np.isfinite(end)]
    # The divergence of a set of size zero has no interior, which the solver needs.
    is_point = within.size == 0 and within.kind != "divergence"
    inside = weights == 1 if is_point else within.convex_excess(weights, counts, within.size) <= 0
    kept = [counts @ weights == count, inside, *(side[-1] for side in sides)]
    maximise((counts * (values - 1)) @ weights, kept)

    prices = np.zeros(len(columns))
    for index, sign, side in sides:
        prices[index] += sign * float(side.dual_value)
    return np.maximum(weights.value, 0), prices
