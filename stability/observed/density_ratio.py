"""The density ratio as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from stability.arrays import Floats
from stability.errors import InputError, warn
from stability.inputs.domains import two_domains
from stability.inputs.evaluation import EvaluationSet
from stability.inputs.frames import Frame, is_name
from stability.inputs.target import read_target, refuse_extra_columns
from stability.nuisance.ratio.samples import Learning, Samples
from stability.nuisance.ratio.weights import fit_ratio
from stability.observed.diagnostics import POOR_RATIO, WeightDiagnostics
from stability.worst_case.settings import seed_from


class DensityRatio(BaseEstimator):
    """The target's density over the source's, from a calibrated, cross-fitted classifier.

    Parameters
    ----------
    learner : scikit-learn classifier or regressor, optional
        Tells target rows from source rows, and gets the columns encoded as numbers. By default, the
        simplest of a constant, a linear discriminant and a boosted logistic model that no richer one
        beats on held-out rows.
    folds : int
    random_state : int
    n_jobs : int, optional

    Attributes
    ----------
    weights_ : ndarray
        The ratio on each row of X, from a model that did not see that row. Their mean is about the
        share of the target that the source covers.
    outside_ : ndarray of bool
        The rows of `X_target` that lie where the source has none.
    diagnostics_ : WeightDiagnostics
        Effective sample size, tail, balance and the uncovered share.
    warnings_ : tuple of str

    Examples
    --------
    >>> source, target = ["a"] * 800 + ["b"] * 200, ["a"] * 100 + ["b"] * 400
    >>> DensityRatio().fit(source, target).predict(["a", "b"]).round(1).tolist()
    [0.3, 4.0]
    """

    def __init__(
        self, learner: Any = None, *, folds: int = 10, random_state: int = 0, n_jobs: int | None = None
    ) -> None:
        self.learner = learner
        self.folds = folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        X_target: Any,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        groups_target: Any = None,
        sample_weight_target: Any = None,
    ) -> DensityRatio:
        """Learn the ratio from two samples with the same columns, of any sizes.

        Groups and weights are vectors or names of columns. A name serves for the target too.
        """
        learning = Learning(None, self.learner, self.folds, seed_from(self.random_state), self.n_jobs)
        source = EvaluationSet(X, groups=groups, sample_weight=sample_weight)
        target = read_target(X_target, None, groups, sample_weight, groups_target, sample_weight_target)
        reserved = [
            name for name in (groups, sample_weight, groups_target, sample_weight_target) if is_name(name)
        ]
        refuse_extra_columns(source.frame, target.frame, reserved)
        keys = [name for name in source.frame.names if name not in reserved]
        domains, samples = two_domains(source.frame, target.frame, keys), Samples.of_rows(source, target)
        self._ratio = ratio = fit_ratio(domains.table, samples, learning)
        self._keys, self._levels = domains.keys, domains.table.take(np.empty(0, int))
        self._names, self._is_array = source.frame.names, source.frame.is_array

        self.weights_ = ratio.values[samples.source]
        self.outside_ = ratio.outside[samples.target]
        self.diagnostics_ = WeightDiagnostics.of(
            self.weights_, domains.table, samples, ratio.outside, ratio.heavy_tail, self.n_jobs
        )
        self.warnings_ = warn(
            [*domains.warnings, *ratio.doubts(), *self.diagnostics_.imbalance_doubts(samples, POOR_RATIO)]
        )
        return self

    def predict(self, X: Any) -> Floats:
        """Return the ratio on any rows. It is finite even where the source has no rows."""
        check_is_fitted(self)
        frame, keys = Frame(X), self._keys
        if frame.is_array or self._is_array:
            if len(frame.names) != len(self._names):
                raise InputError(
                    f"The ratio was fitted on {len(self._names)} columns, but X has {len(frame.names)}."
                )
            keys = tuple(frame.names[self._names.index(key)] for key in keys)
        return self._ratio.predict(frame.table(keys).recoded_like(self._levels))
