"""The worst case under limits on some means, through its dual: one price for each limit.

The worst case of the losses less each price times its column is convex in the prices, and its least
value is the constrained worst case. That is the fit of a linear model with a linear loss.
"""

from __future__ import annotations

import numpy as np

from stability.arrays import Floats
from stability.dro.design import Design
from stability.dro.heap import keep_temporaries
from stability.dro.margin_losses import Expansion, MarginLoss
from stability.dro.minimise import newton
from stability.dro.objective import Objective
from stability.errors import SolverError
from stability.sets import UncertaintySet

_MOST_STAGES = 14
_MOST_STEPS = 30  # at one width
_TOLERANCE = 1e-8
_HIGHEST_PRICE = 1e4  # Beyond this the charges would drown the losses in rounding.


class _ChargedLoss(MarginLoss):
    def expand(self, margins: Floats, width: float = 0.0) -> Expansion:
        slopes, curvatures = (np.broadcast_to(value, margins.shape) for value in (-1.0, 0.0))
        return Expansion((self.targets - margins)[:, 0], slopes, curvatures)


def search_prices(
    values: Floats, masses: Floats, within: UncertaintySet, columns: Floats, limits: Floats
) -> tuple[Floats, Floats] | None:
    """Return the worst weights and each column's price, or None unless the dual confirms them.

    The values lie in [0, 1], each column has a range of about 1, and `limits` has its lowest and highest
    mean. A limit is held as an equality once it is broken, and let go if its price has the wrong sign.
    """
    if within.kind == "divergence" or within.size == 0:
        return None
    keep_temporaries(values.nbytes)
    low, high = limits.T
    side = np.zeros(len(columns))
    for _ in range(1 + 3 * len(columns)):
        held = (low == high) | (side != 0)
        ends = np.where(side > 0, high, low)[held]
        found = _hold_means(values, masses, within, columns[held] - ends[:, None])
        if found is None:
            return None
        weights, prices = found[0], np.zeros(len(columns))
        prices[held] = found[1]
        means = columns @ (masses * weights)
        breaches = np.maximum(means - high, low - means)
        if (side * prices).min() < 0:
            side[(side * prices).argmin()] = 0
        elif breaches[worst := breaches.argmax()] > _TOLERANCE:
            side[worst] = 1 if means[worst] > high[worst] else -1
        else:
            return weights, prices
    return None


def _hold_means(
    values: Floats, masses: Floats, within: UncertaintySet, columns: Floats
) -> tuple[Floats, Floats] | None:
    """Find the prices at which the worst case gives each column a mean of zero."""
    count = len(columns)
    if not count:
        return within.tilt(values[None], masses[None], within.size).weights[0], np.empty(0)
    design = Design(columns.T, np.eye(count), np.zeros(count))
    # Newton's method measures its steps against the objective, so that must stay clear of zero.
    objective = Objective(design, _ChargedLoss(1 + values[:, None]), masses, within, 0.0)
    prices: Floats = np.zeros((count, 1))
    width = 0.1
    for _ in range(_MOST_STAGES):
        try:
            point = newton(objective, prices, width, 0.0, _MOST_STEPS)[0]
        except SolverError:
            return None
        is_stuck, prices = np.array_equal(prices, point.parameters), point.parameters
        if point.value <= 0 or np.abs(prices).max() > _HIGHEST_PRICE:
            return None
        if abs(objective.exact(prices) - objective.lower_bound(point)) > _TOLERANCE:
            width /= 10
        elif np.abs(objective.gradient(point)).max() <= _TOLERANCE:
            return point.risk.weights, prices[:, 0]
        elif is_stuck:
            break
    return None
