"""Lets a user's classifier stand where a regressor is expected."""

from __future__ import annotations

from typing import Any

from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from stability.arrays import Floats
from stability.errors import InputError


class _Probability(RegressorMixin, BaseEstimator):
    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> _Probability:
        weighted = sample_weight is not None and has_fit_parameter(self.classifier, "sample_weight")
        options = {"sample_weight": sample_weight} if weighted else {}
        self.fitted_ = clone(self.classifier).fit(X, y.astype(int), **options)
        return self

    def predict(self, X: Floats) -> Floats:
        return self.fitted_.predict_proba(X)[:, 1]


def as_regressor(learner: Any) -> Any:
    """Return a learner of the probability that a 0–1 response is 1."""
    if not isinstance(learner, BaseEstimator) or not is_classifier(learner):
        return learner
    if not hasattr(learner, "predict_proba"):
        raise InputError(f"A density ratio needs probabilities, but {learner!r} has no predict_proba.")
    return _Probability(learner)
