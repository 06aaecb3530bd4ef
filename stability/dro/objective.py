"""A linear model's worst-case loss plus its penalty, with exact derivatives."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stability.arrays import Floats
from stability.dro.design import Design, row_blocks
from stability.dro.margin_losses import Expansion, MarginLoss
from stability.dro.smoothing import Response, SmoothRisk, exact_risk, smooth_risk
from stability.sets import UncertaintySet


@dataclass(frozen=True)
class Point:
    """The rounded objective at some parameters, which have shape (columns, outputs)."""

    parameters: Floats
    loss: Expansion
    risk: SmoothRisk
    penalty: float

    @property
    def value(self) -> float:
        return self.risk.value + self.penalty


@dataclass(frozen=True)
class GradientTrend:
    """The regression of the rows' gradients on their losses, weighted by a response's rates.

    The shifted masses cannot move along it, since they keep their sum and their budget.
    """

    mean_gradient: Floats
    mean_loss: float
    slope: Floats
    explained: Floats
    """Two rows, whose outer products sum to the part of Σ rate·gradient² that the trend explains."""


@dataclass(frozen=True)
class Objective:
    design: Design
    loss: MarginLoss
    masses: Floats
    within: UncertaintySet
    l2: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.design.matrix.shape[1], self.loss.targets.shape[1]

    @cached_property
    def at_zero(self) -> float:
        return self.exact(np.zeros(self.shape))

    def rounding(self, value: float) -> float:
        """Return how much of a value is rounding. A close fit's errors are differences of large numbers."""
        return 1e-14 * abs(value * self.at_zero) ** 0.5

    def penalty(self, parameters: Floats) -> float:
        return self.l2 / 2 * float(np.square(self.design.to_coef @ parameters).sum()) if self.l2 else 0.0

    def exact(self, parameters: Floats) -> float:
        losses = self.loss.values(self.design.matrix @ parameters)
        return exact_risk(losses, self.masses, self.within) + self.penalty(parameters)

    def at(self, parameters: Floats, width: float) -> Point:
        loss = self.loss.expand(self.design.matrix @ parameters, width)
        risk = smooth_risk(loss.values, self.masses, self.within, width)
        return Point(parameters, loss, risk, self.penalty(parameters))

    def lower_bound(self, point: Point) -> float:
        """Return the loss under the point's own weights. At a stationary point no model can do better."""
        losses = point.loss.values if point.loss.tangents is None else point.loss.tangents
        return float((self.masses * point.risk.weights) @ losses) + point.penalty

    def gradient(self, point: Point) -> Floats:
        to_coef = self.design.to_coef
        shrinkage = self.l2 * (to_coef.T @ (to_coef @ point.parameters)).ravel()
        return self.summed_gradients(point.loss, self.masses * point.risk.weights) + shrinkage

    def summed_gradients(self, loss: Expansion, weights: Floats) -> Floats:
        return (self.design.matrix.T @ (weights[:, None] * loss.slopes)).ravel()

    def by_parameter(self, by_output: Floats, rows: slice) -> Floats:
        """Turn some rows' derivatives in their outputs into derivatives in the flat parameters."""
        features = self.design.matrix[rows]
        if by_output.shape[1] == 1:
            return features * by_output[rows]
        return (features[:, :, None] * by_output[rows, None, :]).reshape(len(features), -1)

    def trend(self, loss: Expansion, response: Response) -> GradientTrend:
        shares = response.rates / response.rates.sum()
        mean_loss = float(shares @ loss.values)
        leaning = shares * (loss.values - mean_loss)
        variance = leaning @ (loss.values - mean_loss)
        mean_gradient = self.summed_gradients(loss, shares)
        slope = np.zeros_like(mean_gradient)
        if response.binding and variance > 0:
            slope = self.summed_gradients(loss, leaning / variance)
        explained = np.sqrt(response.rates.sum()) * np.array([mean_gradient, abs(variance) ** 0.5 * slope])
        return GradientTrend(mean_gradient, mean_loss, slope, explained)

    def hessian(self, point: Point) -> Floats:
        """Return the weighted curvature of the losses, plus the part due to the weights' own movement."""
        loss, outputs, to_coef = point.loss, self.shape[1], self.design.to_coef
        hessian = np.kron(self.l2 * to_coef.T @ to_coef, np.eye(outputs))
        shifted = (self.masses * point.risk.weights)[:, None]
        rates = np.zeros_like(shifted)
        for response in point.risk.responses:
            rates[:, 0] += response.rates
            explained = self.trend(loss, response).explained
            hessian -= explained.T @ explained
        diagonal, rank_ones = shifted * loss.curvatures, []
        if outputs == 1:  # Both parts are then multiples of the same outer product.
            diagonal += rates * loss.slopes**2
        elif point.risk.responses:
            rank_ones.append((1, np.sqrt(rates) * loss.slopes))
        if loss.coupling is not None:
            rank_ones.append((-1, np.sqrt(shifted) * loss.coupling))
        roots = np.sqrt(diagonal)
        for rows in row_blocks(len(roots)):
            for output in range(outputs):
                block = self.design.matrix[rows] * roots[rows, output, None]
                hessian[output::outputs, output::outputs] += block.T @ block
            for sign, by_output in rank_ones:
                block = self.by_parameter(by_output, rows)
                hessian += sign * (block.T @ block)
        return hessian
