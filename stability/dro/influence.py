"""How each training row moves a robust linear model's parameters."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from stability.arrays import Floats
from stability.dro.margin_losses import LogLoss
from stability.dro.objective import Objective, Point
from stability.dro.smoothing import Response, SmoothRisk, tilt_of
from stability.errors import InputError
from stability.sets import PowerBall

Influence = Callable[[slice], Floats]


def row_influence(objective: Objective, parameters: Floats, to_reported: Floats) -> tuple[Influence, Floats]:
    """Return a function that gives how some rows move `to_reported @ parameters`, and the worst weights.

    Its result has a line for each reported number, by output and then by term, and a column for each row.
    """
    within, masses, outputs = objective.within, objective.masses, objective.shape[1]
    loss = objective.loss.expand(objective.design.matrix @ parameters)
    tilt = tilt_of(loss.values, masses, within)
    weights = tilt.weights[0]
    responses: tuple[Response, ...] = ()
    if within.size > 0 and isinstance(within, PowerBall):
        if tilt.multiplier == 0:
            raise InputError(f"Within {within} the worst case is the largest loss alone. Use a smaller set.")
        responses = (Response(masses * within.sensitivity(weights) / tilt.multiplier, binding=True),)
        trend = objective.trend(loss, responses[0])
    point = Point(parameters, loss, SmoothRisk(0.0, weights, responses), 0.0)
    inverse = _inverse(objective, objective.hessian(point))
    by_output = inverse.reshape(-1, outputs, len(inverse)).transpose(1, 0, 2)
    to_influence = -(to_reported @ by_output).reshape(-1, len(inverse))
    mean_score = objective.summed_gradients(loss, masses * weights)

    def influence(rows: slice) -> Floats:
        gradients, weight = objective.by_parameter(loss.slopes, rows).T, weights[rows]
        scores = weight * gradients - mean_score[:, None]
        leverage = weight * masses[rows] * _own_curvature(objective, point, inverse, rows)
        for response in responses:
            # A row also moves η and λ, through the sum of the weights and through the budget.
            spent = tilt.multiplier * within.excess(weight, within.size)
            scores -= np.outer(trend.mean_gradient, weight - 1)
            scores -= np.outer(trend.slope, spent + (tilt.thresholds[0] - trend.mean_loss) * (weight - 1))
            moved = gradients - trend.mean_gradient[:, None]
            moved -= np.outer(trend.slope, loss.values[rows] - trend.mean_loss)
            leverage += response.rates[rows] * _quadratic_forms(inverse, moved)
        return to_influence @ scores / np.maximum(1 - leverage, 0.05)

    return influence, weights


def _inverse(objective: Objective, hessian: Floats) -> Floats:
    """Invert the Hessian on the parameters that are free."""
    columns, outputs = objective.shape
    by_column = np.eye(columns)[:, : columns - (not objective.design.to_intercept[-1])]
    by_output = np.eye(outputs)
    if isinstance(objective.loss, LogLoss) and outputs > 1:  # The classes' coefficients sum to zero.
        by_output = np.linalg.svd(np.ones((1, outputs)))[2][1:].T
    free = np.kron(by_column, by_output)
    reduced = free.T @ hessian @ free
    # The columns have unit variance, so a direction this flat is one along which a class separates.
    if np.linalg.eigvalsh(reduced)[0] < 1e-8:
        raise InputError("Some rows' classes are separable, so a coefficient is infinite. Set l2 above 0.")
    return free @ np.linalg.solve(reduced, free.T)


def _own_curvature(objective: Objective, point: Point, inverse: Floats, rows: slice) -> Floats:
    """Return the trace of `inverse` times the Hessian of each row's loss."""
    features, outputs = objective.design.matrix[rows], objective.shape[1]
    traces = np.zeros(len(features))
    for output in range(outputs):
        block = inverse[output::outputs, output::outputs]
        traces += point.loss.curvatures[rows, output] * _quadratic_forms(block, features.T)
    if point.loss.coupling is not None:
        traces -= _quadratic_forms(inverse, objective.by_parameter(point.loss.coupling, rows).T)
    return traces


def _quadratic_forms(matrix: Floats, columns: Floats) -> Floats:
    return np.einsum("ij,ij->j", matrix @ columns, columns)
