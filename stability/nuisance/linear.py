"""A shrunk generalised linear model that finds its own curves and interactions."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain

import numpy as np

from stability.arrays import Floats
from stability.nuisance.corners import Corner, best_corner
from stability.nuisance.derived import (
    Derived,
    Product,
    Surface,
    continuous_pairs,
    promising_curves,
    promising_products,
)
from stability.nuisance.features import Features, cached_pieces
from stability.nuisance.link import Response
from stability.nuisance.shrinkage import prior_precisions, smooth_posterior

_MOST_NEWTON_STEPS = 12
_SEARCH_ROUNDS = 3
_PRODUCT_FAMILY = -2


@dataclass(frozen=True)
class LinearModel:
    terms: tuple[Derived, ...]
    coefficients: Floats
    """The intercept's, then each dense feature's, then those of each derived term's lines."""

    @property
    def bends(self) -> bool:
        return any(isinstance(term, Surface) for term in self.terms)

    @property
    def may_have_deeper_corners(self) -> bool:
        """Whether a pair of steps left further interactions, as a region of three columns does."""
        return len(self.terms) > 1 and any(isinstance(term, Corner) for term in self.terms)

    def margin(self, features: Features) -> Floats:
        coefficients = self.coefficients.astype(np.float32)
        lines = chain(features.dense, *(term.lines(features) for term in self.terms))
        margin = np.full(len(features), coefficients[0])
        # Term by term, because a matrix product may round equal rows differently and break their tie.
        for coefficient, line in zip(coefficients[1:], lines, strict=True):
            margin += coefficient * line
        return margin


def _gram(parts: list[Floats], weight: Floats) -> Floats:
    """Return the weighted inner products of all the lines, from pieces that stay in the processor's cache."""
    size = sum(len(part) for part in parts)
    total, root = np.zeros((size, size)), np.sqrt(weight)
    for rows in cached_pieces(len(weight), size):
        piece = np.concatenate([part[:, rows] for part in parts])
        piece *= root[rows]
        total += piece @ piece.T
    return total


class _Newton:
    """Penalised quasi-likelihood on a design that can grow."""

    def __init__(self, features: Features, response: Response, offset: Floats | None) -> None:
        self.response = response
        self.offset = np.full(len(features), 0, np.float32) if offset is None else offset
        # In blocks of lines, since joining them would copy the largest array of the whole fit.
        self.design: list[Floats] = [np.ones((1, len(features)), np.float32), features.dense]
        self.family = np.concatenate([[-1], features.family])
        self.coefficients: Floats = np.zeros(len(self.family))
        self.coefficients[0] = response.constant_margin
        self.precision = np.full(len(self.family), 4.0)
        self.precision[0] = 1e-6
        self.margin: Floats = self.offset + np.float32(self.coefficients[0])
        self.deviance = response.deviance(self.margin)
        self.strength = np.zeros(len(self.family))

    def add(self, lines: Floats, family: int) -> None:
        self.design.append(lines)
        self.family = np.append(self.family, [family] * len(lines))
        self.coefficients = np.append(self.coefficients, np.zeros(len(lines)))
        self.precision = np.append(self.precision, np.full(len(lines), 4.0))

    def add_shrunk(self, lines: Floats) -> bool:
        """Add a smooth basis in one step, if it explains something that the design does not."""
        residual, curvature = self.response.residuals(self.margin)
        scale, width = self.response.dispersion(residual, curvature), len(self.family)
        score, information = (
            (lines @ residual).astype(float) / scale,
            _gram([*self.design, lines], curvature) / scale,
        )
        own, shared = information[:width, :width], information[:width, width:]
        projection = np.linalg.solve(own + np.diag(self.precision + 1e-5 * own.diagonal()), shared)
        step = smooth_posterior(information[width:, width:] - shared.T @ projection, score)
        if step is None:
            return False
        self.add(lines, _PRODUCT_FAMILY)
        self.precision[width:] = 0
        self._descend(np.concatenate([-projection @ step, step]), scale)
        return True

    def solve(self) -> None:
        for _ in range(_MOST_NEWTON_STEPS):
            residual, curvature = self.response.residuals(self.margin)
            scale = self.response.dispersion(residual, curvature)
            information = _gram(self.design, curvature) / scale
            # Indicators sum to a constant, and single precision must not make that direction negative.
            information[np.diag_indices_from(information)] *= 1 + 1e-5
            score = np.concatenate([block @ residual for block in self.design])
            evidence = information @ self.coefficients + score / scale
            self.precision[1:] = prior_precisions(information, evidence, self.precision, self.family)[1:]
            step = np.linalg.solve(information + np.diag(self.precision), evidence) - self.coefficients
            step = self._descend(step, scale)
            self.strength = np.abs(self.coefficients) * np.sqrt(information.diagonal())
            if step @ information @ step < 2 + 0.2 * len(step):
                return

    def _descend(self, step: Floats, scale: float) -> Floats:
        """Take as much of the step as lowers the objective."""
        before = self.deviance / scale + 0.5 * self.precision @ np.square(self.coefficients)
        for _ in range(8):
            coefficients = self.coefficients + step
            margin, start = self.offset.copy(), 0
            for block in self.design:
                margin += np.dot(coefficients[start : start + len(block)].astype(np.float32), block)
                start += len(block)
            deviance = self.response.deviance(margin)
            if deviance / scale + 0.5 * self.precision @ np.square(coefficients) <= before + 0.5:
                self.coefficients, self.margin, self.deviance = coefficients, margin, deviance
                break
            step = step / 2
        return step


def fit_linear(
    features: Features, response: Response, offset: Floats | None = None
) -> tuple[LinearModel, Floats, Response]:
    """Return the model, its margin on these rows, and the response weighted for its noise."""
    fit = _Newton(features, response, offset)
    unexplained = response.residuals(fit.margin)
    fit.solve()
    terms: list[Derived] = []
    for search in range(_SEARCH_ROUNDS):
        residual, curvature = response.residuals(fit.margin)
        scale = response.dispersion(residual, curvature)
        # Half observed and half modelled, since either alone is fooled by a few rows.
        noise = 0.5 * (response.design_effect * np.square(residual) + scale * curvature)
        products = promising_products(
            features, residual, noise, fit.strength[1 : len(features.dense) + 1], terms
        )
        corners = (
            best_corner(features, axes, *unexplained, scale)
            for axes in continuous_pairs(features, products)
            if not search
        )
        found: list[Derived] = [corner for corner in corners if corner]
        found = found or [*products, *promising_curves(features, residual, noise, terms)]
        if not found:
            break
        for term in found:
            fit.add(
                term.lines(features), _PRODUCT_FAMILY if isinstance(term, Product) else fit.family.max() + 1
            )
        terms += found
        fit.solve()
    if (reweighted := response.reweighted(fit.margin)) is not response:
        fit.response, fit.deviance = reweighted, reweighted.deviance(fit.margin)
        fit.solve()
    surface = Surface.over(features, fit.strength[1:], terms) if offset is None else None
    if surface and fit.add_shrunk(surface.lines(features)):
        terms.append(surface)
    return LinearModel(tuple(terms), fit.coefficients), fit.margin, fit.response
