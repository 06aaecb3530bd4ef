"""A search for the halfspace, or the pair of them, that best tells the samples apart."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from stability.arrays import Floats, Ints
from stability.distances.classifier import halves, held_out_gap
from stability.distances.geometry import Geometry, in_blocks
from stability.distances.result import Measurement
from stability.distances.samples import Samples

TRAINING_ROWS = 10_000


def measure_halfspaces(samples: Samples, *, paired: bool) -> Measurement:
    """Bound the gap of a halfspace, or of the disagreement of two, from below."""
    geometry = Geometry.of(samples, "pooled")
    is_target = samples.is_target

    def score(train: Ints, test: Ints) -> Floats:
        sides = [
            samples.rng.permutation(train[is_target[train] == side])[:TRAINING_ROWS] for side in (False, True)
        ]
        rows = np.concatenate(sides)
        weight = np.concatenate([np.full(len(side), 0.5 / len(side)) for side in sides])
        planes = _fit_planes(geometry.with_intercept(rows), 2.0 * is_target[rows] - 1, weight, paired)
        return in_blocks(lambda block: (geometry.with_intercept(block) @ planes).prod(axis=1), test)

    half, scores = halves(samples), np.empty(samples.n_rows)
    for test in (half == 0, half == 1):
        scores[test] = score(np.flatnonzero(~test), np.flatnonzero(test))
    return held_out_gap(samples, half, scores, f"held-out {'pair of halfspaces' if paired else 'halfspace'}")


def _fit_planes(points: Floats, sign: Floats, weight: Floats, paired: bool) -> Floats:
    """Fit a logistic model whose log odds are one linear function, or the product of two."""
    width = points.shape[1]
    ridge = float(weight @ weight)

    def objective(flat: Floats) -> tuple[float, Floats]:
        margins = points @ flat.reshape(width, -1)
        agreement = sign * margins.prod(axis=1)
        slope = (-weight * sign * expit(-agreement))[:, None]
        gradient = points.T @ (slope * margins[:, ::-1] if paired else slope)
        loss = weight @ np.logaddexp(0, -agreement) + ridge * flat @ flat / 2
        return loss, gradient.ravel() + ridge * flat

    starts = [np.zeros((width, 1))]
    if paired:
        # The product of (u + v)·x and (u − v)·x is large where the second moments differ most.
        _, directions = np.linalg.eigh(points.T @ (points * (weight * sign)[:, None]))
        grown, shrunk, constant = directions[:, -1], directions[:, 0], np.eye(width)[-1]
        pairs = [(grown, shrunk), (grown, constant), (constant, shrunk)]
        starts = [np.column_stack([u + v, u - v]) / 2 for u, v in pairs]
    fits = [
        minimize(objective, s.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 60}) for s in starts
    ]
    return min(fits, key=lambda fit: fit.fun).x.reshape(width, -1)
