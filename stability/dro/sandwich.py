"""Standard errors and intervals for a robust linear model's coefficients."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy.special import stdtrit
from sklearn.utils.validation import check_is_fitted

from stability.arrays import Floats, Ints
from stability.dro.design import MOST_DENSE, row_blocks
from stability.dro.influence import Influence, row_influence
from stability.dro.linear import RobustLinearRegression, RobustLogisticRegression
from stability.dro.objective import Objective
from stability.errors import InputError, warn
from stability.inference import Moments, check_confidence_level, critical_value, margins
from stability.nuisance.ratio.tails import tail_shape
from stability.plain import plain
from stability.sets import PowerBall

_ROWS_FOR_EACH_PARAMETER = 10
_LARGEST_NEAR_KL = 0.02
_COLUMNS = ("estimate", "std_error", "low", "high")


@dataclass(frozen=True, repr=False, eq=False)
class CoefficientIntervals:
    """The coefficients and then the intercept, for each class or output in turn.

    Attributes
    ----------
    names : list of str
    estimate, std_error, low, high : arrays with one entry for each name
    covariance : array of shape (names, names)
    confidence_level : float
    warnings : tuple of str
    """

    names: list[str]
    estimate: Floats
    std_error: Floats
    low: Floats
    high: Floats
    covariance: Floats
    confidence_level: float
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as strict JSON values."""
        return plain(self)

    def to_frame(self) -> Any:
        """Return a pandas table with one row for each name."""
        import pandas as pd

        return pd.DataFrame({column: getattr(self, column) for column in _COLUMNS}, index=self.names)

    def __repr__(self) -> str:
        table = self.to_frame().to_string(float_format="{:.4g}".format)
        return "\n".join([f"{100 * self.confidence_level:g}% sandwich intervals", table, *self.warnings])


def coefficient_intervals(
    model: RobustLinearRegression | RobustLogisticRegression,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    confidence_level: float = 0.95,
) -> CoefficientIntervals:
    """Return sandwich intervals for the coefficients that the same fit would find in the population.

    The covariance is the coefficients' block of H⁻¹ Cov(∇g) H⁻¹, with g the dual objective in
    (θ, λ, η) and H its Hessian. Each row's term is raised for its leverage, as in HC3, and the
    quantile is Student's, with fewer degrees of freedom the more a few rows dominate.

    Parameters
    ----------
    model : RobustLinearRegression or RobustLogisticRegression
        Fitted at size zero, or within KL, ChiSquare, or CressieRead or Renyi with k from 1 up.
    X, y, sample_weight
        Exactly what the model was fitted on. The weights are taken as sampling weights.
    groups : array of shape (rows,), optional
        Clusters of rows that are not independent.
    confidence_level : float

    Returns
    -------
    CoefficientIntervals

    Raises
    ------
    InputError
        Where the coefficients have no normal limit: at a corner of the objective, with collinear
        columns or separable classes, in a set that reaches past the sample, or for squared error in a
        KL ball of radius over 0.02.
    """
    confidence_level = check_confidence_level(confidence_level)
    _check_model(model)
    rows = model._training_rows(*model._checked(X, y, reset=False), sample_weight, groups)
    objective, offset = model._objective(rows)
    design = objective.design
    to_reported = np.vstack([design.to_coef, design.to_intercept][: 1 + bool(model.fit_intercept)])
    reported = np.vstack([np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_) - offset])
    if design.to_coef.shape[1] <= model.n_features_in_:
        raise InputError("Some columns are constant or collinear, so their coefficients are not identified.")
    coefficients = np.linalg.solve(design.to_coef[:, :-1], reported[:-1])
    parameters = np.vstack([coefficients, reported[-1] - design.to_intercept[:-1] @ coefficients])
    if parameters.shape != objective.shape or not math.isclose(
        objective.exact(parameters), model.objective_, rel_tol=1e-7, abs_tol=1e-300
    ):
        raise InputError("X, y and sample_weight must be the very rows that the model was fitted on.")

    influence, weights = row_influence(objective, parameters, to_reported)
    moments, freedom = _summarise(influence, objective.masses, rows.groups)
    if moments.units <= 1 + 1e-9:
        raise InputError("An interval needs at least two groups.")
    reported[-1] += offset
    estimate = reported[: len(to_reported)].T.ravel()
    quantiles = stdtrit(freedom, (1 + confidence_level) / 2)
    stretch = np.maximum(quantiles / critical_value([moments], confidence_level), 1)
    below, above = margins([moments], confidence_level)
    low, high = estimate - stretch * below, estimate + stretch * above
    doubts = warn(_doubts(objective, weights))
    names = _names(model, parameters.shape[1])
    return CoefficientIntervals(
        names, estimate, moments.std_error, low, high, moments.covariance, confidence_level, doubts
    )


def _check_model(model: Any) -> None:
    if not isinstance(model, RobustLinearRegression | RobustLogisticRegression):
        raise InputError(
            "Intervals need a smooth linear model, RobustLinearRegression or RobustLogisticRegression, "
            f"not {type(model).__name__}."
        )
    check_is_fitted(model)
    within = model._set()
    if within.size > 0 and (not isinstance(within, PowerBall) or within.k < 1):
        raise InputError(
            f"There are no intervals within {within}, which has corners or reaches past the sample. "
            "Use ChiSquare or KL, or CressieRead or Renyi with k from 1 up."
        )
    if isinstance(within, PowerBall) and within.k < 1.5 and isinstance(model, RobustLinearRegression):
        radius = within.cressie_read_radius(within.size)
        if radius > _LARGEST_NEAR_KL:
            raise InputError(
                f"Within {within}, even normal errors give weights with too heavy a tail for an interval. "
                f"Use ChiSquare, k from 1.5 up, or a radius of at most {_LARGEST_NEAR_KL}."
            )
    if np.size(model.coef_) + np.size(model.intercept_) > MOST_DENSE:
        raise InputError(f"Intervals are for models of at most {MOST_DENSE} parameters.")
    if model.warnings_:
        raise InputError(f"This fit has no intervals. {model.warnings_[0]}")


def _summarise(influence: Influence, masses: Floats, groups: Ints | None) -> tuple[Moments, Floats]:
    """Return the moments, and Satterthwaite's degrees of freedom: few where a few rows make up a variance."""
    weight = masses * len(masses)
    blocks: Iterable[tuple[slice, Floats]] = ((rows, influence(rows)) for rows in row_blocks(len(weight)))
    if groups is not None:  # A group may span blocks.
        blocks = [(slice(None), np.hstack([scores for _, scores in blocks]))]
    parts, norms, square_norms = [], [], []
    for rows, scores in blocks:
        parts.append(Moments.of(scores, weight[rows], groups))
        terms = scores * weight[rows]
        squares = np.square(terms if groups is None else [np.bincount(groups, line) for line in terms])
        norms.append(squares.sum(axis=1))
        square_norms.append(np.einsum("ij,ij->i", squares, squares))
    total, spread = np.sum(norms, axis=0), np.sum(square_norms, axis=0)
    return reduce(add, parts), np.divide(total**2, spread, out=np.full_like(total, 1e12), where=spread > 0)


def _doubts(objective: Objective, weights: Floats) -> list[str]:
    doubts = []
    effective = 1 / np.square(objective.masses * weights).sum()
    if effective < _ROWS_FOR_EACH_PARAMETER * math.prod(objective.shape):
        doubts.append(
            f"The worst case rests on about {effective:.0f} rows, too few for {math.prod(objective.shape)} "
            "parameters: the intervals may be too narrow."
        )
    if tail_shape(weights) > 0.5:
        doubts.append(
            "The worst case's weights are so heavy-tailed that the intervals may be too narrow. "
            "Use a larger k, or a smaller set."
        )
    return doubts


def _names(model: Any, outputs: int) -> list[str]:
    columns = getattr(model, "feature_names_in_", [f"x{index}" for index in range(model.n_features_in_)])
    terms = [*columns, *["intercept"] * bool(model.fit_intercept)]
    if outputs == 1:
        return terms
    return [f"{output}: {term}" for output in getattr(model, "classes_", range(outputs)) for term in terms]
