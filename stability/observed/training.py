"""Fit a model to the target with labels from the source."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from stability.arrays import Floats
from stability.errors import InputError
from stability.inputs.evaluation import EvaluationSet
from stability.inputs.frames import is_name
from stability.nuisance.ratio.tails import weight_cap
from stability.observed.density_ratio import DensityRatio


def _estimator_has(name: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), name)


class ImportanceWeighted(MetaEstimatorMixin, BaseEstimator):
    """Fit an estimator on source rows, weighted by the density ratio to a target.

    Weighting helps a model that cannot fit everywhere at once. It adds variance to one that can, so
    choose the exponent with `importance_weighted_cv`.

    Parameters
    ----------
    estimator : estimator or pipeline
        It must take `sample_weight`. A pipeline's last step gets the weights.
    exponent : float
        The weights are the ratio to this power, scaled to a mean of 1. With 0 there is no weighting.
    density_ratio : DensityRatio, optional
        The settings with which to learn the ratio.

    Attributes
    ----------
    estimator_ : estimator
    density_ratio_ : DensityRatio
    weights_ : ndarray
        What the estimator was fitted with. A heavy tail is clipped at the square root of the rows.
    """

    def __init__(
        self, estimator: Any, exponent: float = 1.0, *, density_ratio: DensityRatio | None = None
    ) -> None:
        self.estimator = estimator
        self.exponent = exponent
        self.density_ratio = density_ratio

    def fit(
        self, X: Any, y: Any, *, X_target: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> ImportanceWeighted:
        """Fit to labelled source rows, for the unlabelled rows `X_target`."""
        check_weighting(self.estimator, self.exponent)
        if X_target is None:
            raise InputError("fit needs X_target, the unlabelled rows from the site that the model is for.")
        refuse_label_column(y)
        rows = EvaluationSet(X, sample_weight=sample_weight)
        rows.frame.aligned(y, "y")
        return self.fit_with(
            learn_ratio(self.density_ratio, X, X_target, groups, sample_weight), X, y, rows.weight
        )

    def fit_with(
        self, ratio: DensityRatio, X: Any, y: Any, sample_weight: Floats | None = None
    ) -> ImportanceWeighted:
        """Fit with a ratio that is already fitted to these rows."""
        self.density_ratio_ = ratio
        self.weights_ = flattened(usable_ratio(ratio), self.exponent, sample_weight)
        self.estimator_ = fit_weighted(self.estimator, X, y, self.weights_)
        return self

    def _fitted(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def predict(self, X: Any) -> Any:
        """Return the fitted estimator's prediction."""
        return self._fitted().predict(X)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> Any:
        """Return the fitted estimator's class probabilities."""
        return self._fitted().predict_proba(X)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> Any:
        """Return the fitted estimator's scores."""
        return self._fitted().decision_function(X)

    @available_if(_estimator_has("score"))
    def score(self, X: Any, y: Any, **options: Any) -> float:
        """Return the fitted estimator's score on these rows, with no importance weights."""
        return float(self._fitted().score(X, y, **options))

    @property
    def classes_(self) -> Any:
        return self.estimator_.classes_

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    def __sklearn_tags__(self) -> Any:
        return replace(get_tags(self.estimator), transformer_tags=None)


def check_weighting(estimator: Any, exponent: Any) -> None:
    if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in ("fit", "get_params")):
        raise InputError(
            f"The estimator must be a scikit-learn estimator or pipeline, not {estimator!r:.80}."
        )
    if not isinstance(exponent, Real) or not 0 <= float(exponent) <= 1:
        raise InputError(f"An exponent runs from 0 (no weighting) to 1 (the full ratio), not {exponent!r}.")
    if exponent:
        _weight_keyword(estimator)


def refuse_label_column(y: Any) -> None:
    if is_name(y):
        raise InputError(
            f"y names the column {y!r}, but the estimator is fitted on every column of X and would see the "
            "label. Pass the labels as a vector, and leave that column out of X and X_target."
        )


def learn_ratio(
    settings: DensityRatio | None, X: Any, X_target: Any, groups: Any, sample_weight: Any
) -> DensityRatio:
    ratio = DensityRatio() if settings is None else clone(settings)
    ratio.fit(X, X_target, groups=groups, sample_weight=sample_weight)
    if ratio.outside_.all():
        raise InputError(f"No weighting can adapt a model to this target. {' '.join(ratio.warnings_)}")
    return ratio


def usable_ratio(ratio: DensityRatio) -> Floats:
    """Return the weights, clipped if a few rows would otherwise decide a fit."""
    is_safe = not (ratio.diagnostics_.heavy_tail or ratio.diagnostics_.uncovered)
    return ratio.weights_ if is_safe else np.minimum(ratio.weights_, weight_cap(len(ratio.weights_)))


def flattened(ratio: Floats, exponent: float, sample_weight: Floats | None) -> Floats:
    """Return weights with the total that the rows had before, so that a penalty keeps its meaning."""
    weights = ratio**exponent
    weights = weights / np.average(weights, weights=sample_weight)
    return weights if sample_weight is None else weights * sample_weight


def fit_weighted(estimator: Any, X: Any, y: Any, weights: Floats) -> Any:
    options = {} if (weights == 1).all() else {_weight_keyword(estimator): weights}
    # A pipeline takes `step__sample_weight` only while metadata routing is off.
    with config_context(enable_metadata_routing=False):
        return clone(estimator).fit(X, y, **options)


def _weight_keyword(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    parameters = inspect.signature(estimator.fit).parameters
    if "sample_weight" in parameters:
        return "sample_weight"
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        # A search or a transformed target hands its keywords to the estimator inside.
        inner = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
        return "sample_weight" if inner is None else _weight_keyword(inner)
    raise InputError(f"{type(estimator).__name__} takes no sample_weight, so its only exponent is 0.")
