"""Minimising a robust objective: round its corners, descend, and tighten until the duality gap closes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from stability.arrays import Floats
from stability.dro.design import MOST_DENSE
from stability.dro.margin_losses import SquaredError
from stability.dro.objective import Objective, Point

_FIRST_WIDTH = 0.1  # as a share of the objective
_TIGHTENING = 0.2
_NARROWEST = 1e-13
_ROUNDING = 1e-24  # A squared error this far below its start is rounding.


@dataclass(frozen=True)
class Minimum:
    parameters: Floats
    value: float
    steps: int
    converged: bool
    is_perfect: bool
    """Whether the loss all but vanished."""


def minimise(objective: Objective, tolerance: float, max_steps: int) -> Minimum:
    """Return parameters whose objective is within a share `tolerance` of the least."""
    parameters: Floats = np.zeros(objective.shape)
    value = objective.at_zero
    negligible = value * _ROUNDING
    if objective.l2 == 0 and not isinstance(objective.loss, SquaredError):
        # Separable classes have no minimiser. A loss this low leaves no row on the wrong side.
        negligible = value * min(1e-4, 0.01 * objective.masses.min())
    descend = newton if parameters.size <= MOST_DENSE else _quasi_newton
    steps, share, gap, converged = 0, _FIRST_WIDTH, 0.0, value == 0
    while not converged and steps < max_steps and share > _NARROWEST:
        point, taken, stationary = descend(
            objective, parameters, share * value, negligible, max_steps - steps
        )
        parameters, steps, share = point.parameters, steps + taken, share * _TIGHTENING
        value = objective.exact(parameters)
        gap = value - objective.lower_bound(point)
        converged = value <= negligible or (
            stationary and abs(gap) <= tolerance * value + objective.rounding(value)
        )
    if converged:
        # Rounding leaves small coefficients where the true optimum is a corner with none.
        intercept_only = np.zeros_like(parameters)
        intercept_only[-1] = parameters[-1]
        for corner in (np.zeros_like(parameters), intercept_only):
            if gap > 1e-12 * value and (at_corner := objective.exact(corner)) <= value + 3 * gap:
                parameters, value = corner, at_corner
                break
    return Minimum(parameters, value, steps, converged, value <= negligible)


def newton(
    objective: Objective, start: Floats, width: float, negligible: float, max_steps: int
) -> tuple[Point, int, bool]:
    """Descend at one width. Return the last point, the steps taken, and whether it is stationary."""
    point = objective.at(start, width)
    for count in range(1, max_steps + 1):
        if point.value <= 0 or point.loss.values.max() + point.penalty <= negligible:
            return point, count, True
        gradient = objective.gradient(point)
        curvatures, axes = np.linalg.eigh(objective.hessian(point))
        # The floor bounds steps along flat directions, and vanishes near the minimum.
        floor = 1e-14 * curvatures[-1] + 0.01 * (gradient @ gradient) / point.value or 1.0
        step = -(axes @ (gradient @ axes / np.maximum(curvatures, floor))).reshape(start.shape)
        promised = -float(gradient @ step.ravel())
        if promised <= min(1e-10 * point.value, 1e-6 * width):
            # So small a gain is lost in rounding, but the step still doubles the digits.
            last = objective.at(point.parameters + step, width)
            return last if last.value <= point.value * (1 + 1e-12) else point, count, True
        length = 1.0
        while True:
            trial = objective.at(point.parameters + length * step, width)
            change = trial.value - point.value
            if change <= -0.1 * length * promised:
                break
            length *= np.clip(length * promised / (2 * (change + length * promised)), 0.1, 0.5)
            if not length * promised > 1e-15 * point.value:
                return point, count, promised <= 1e-9 * point.value + objective.rounding(point.value)
        point = trial
    return point, max_steps, False


def _quasi_newton(
    objective: Objective, start: Floats, width: float, negligible: float, max_steps: int
) -> tuple[Point, int, bool]:
    unit = objective.exact(start)
    reach = unit**0.5

    def value_and_gradient(flat: Floats) -> tuple[float, Floats]:
        point = objective.at(reach * flat.reshape(start.shape), width)
        return point.value / unit, objective.gradient(point) / reach

    options = {"maxiter": max_steps, "maxcor": 30, "maxls": 50, "ftol": 1e-13, "gtol": 1e-8}
    found = optimize.minimize(
        value_and_gradient, start.ravel() / reach, jac=True, method="L-BFGS-B", options=options
    )
    return objective.at(reach * found.x.reshape(start.shape), width), max(found.nit, 1), bool(found.success)
