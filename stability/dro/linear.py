"""Linear models that minimise their worst-case loss."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted, validate_data

from stability.arrays import Floats
from stability.checks import check_choice, check_count, check_number
from stability.dro.checks import masses_of
from stability.dro.design import Design
from stability.dro.estimator import (
    MarginClassifier,
    ProbabilityClassifier,
    RobustEstimator,
    TrainingRows,
)
from stability.dro.heap import keep_temporaries
from stability.dro.margin_losses import Hinge, LogLoss, MarginLoss, SquaredError, SquaredHinge
from stability.dro.minimise import Minimum, minimise
from stability.dro.objective import Objective
from stability.dro.text_columns import reading_numbers
from stability.errors import warn
from stability.sets import UncertaintySet

_HINGES: dict[str, type[MarginLoss]] = {"hinge": Hinge, "squared_hinge": SquaredHinge}


class RobustLinearModel(RobustEstimator):
    def __init__(
        self,
        within: UncertaintySet | None = None,
        *,
        l2: float = 0.0,
        fit_intercept: bool = True,
        tol: float = 1e-7,
        max_iter: int = 20_000,
    ) -> None:
        self.within = within
        self.l2 = l2
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter

    def _loss_type(self) -> type[MarginLoss]:
        return LogLoss if is_classifier(self) else SquaredError

    def _checked(self, X: Any, y: Any, *, reset: bool) -> tuple[Any, Any]:
        several = not is_classifier(self)
        with reading_numbers(X):
            return validate_data(
                self, X, y, reset=reset, accept_sparse="csr", dtype=np.float64, multi_output=several
            )

    def _objective(self, rows: TrainingRows) -> tuple[Objective, Floats]:
        """Return the objective, and the part of the intercept that was taken out of the targets."""
        masses = masses_of(rows.weight, len(rows.weight))
        offset = np.zeros(rows.targets.shape[1])
        if self.fit_intercept and not is_classifier(self):
            offset = rows.targets[0] + masses @ (rows.targets - rows.targets[0])
        design = Design.of(rows.features, masses, self.l2, bool(self.fit_intercept))
        return Objective(
            design, self._loss_type()(rows.targets - offset), masses, self._set(), self.l2
        ), offset

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Fit to numeric features, dense or sparse. `sample_weight` gives the unshifted distribution."""
        check_number("l2", self.l2, 0)
        check_number("tol", self.tol, 0, strict=True)
        check_count("max_iter", self.max_iter, 1)
        X, y = self._checked(X, y, reset=True)
        rows = self._training_rows(X, y, sample_weight)
        objective, offset = self._objective(rows)
        keep_temporaries(rows.targets.nbytes)
        minimum = minimise(objective, self.tol, self.max_iter)

        parameters = minimum.parameters
        if isinstance(objective.loss, LogLoss) and parameters.shape[1] > 1:
            parameters = parameters - parameters.mean(axis=1, keepdims=True)
        self.coef_ = (objective.design.to_coef @ parameters).T
        self.intercept_ = objective.design.to_intercept @ parameters + offset
        if is_classifier(self):
            self.classes_ = rows.classes
        elif y.ndim == 1:
            self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]
        self.objective_, self.n_iter_ = minimum.value, max(minimum.steps, 1)
        self.converged_ = bool(minimum.converged)
        self.warnings_ = warn(self._doubts(objective, minimum))
        return self

    def _doubts(self, objective: Objective, minimum: Minimum) -> list[str]:
        if not minimum.converged:
            return [
                f"The fit did not converge in {minimum.steps:,} steps, so it may not be the most robust "
                "model. Raise max_iter, tol or l2."
            ]
        if minimum.is_perfect and is_classifier(self) and self.l2 == 0:
            return [
                "The classes are separable, so the size of the coefficients is arbitrary. Set l2 above 0."
            ]
        if not self.coef_.any() and not minimum.is_perfect:
            return [
                f"Every coefficient is zero: within {objective.within}, no linear model has a lower "
                "objective than a constant prediction. A smaller set may give a useful model."
            ]
        return []

    def _margins(self, X: Any) -> Floats:
        check_is_fitted(self)
        with reading_numbers(X):
            X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=[np.float64, np.float32])
        return X @ self.coef_.T + self.intercept_


class RobustLinearRegression(MultiOutputMixin, RegressorMixin, RobustLinearModel):
    """Least squares against the worst case: minimises sup E[L·(y − ŷ)²] + l2/2·‖coef‖².

    Parameters
    ----------
    within : UncertaintySet, default ChiSquare(0.1)
        A named set of one size. At size zero this is `Ridge(alpha=rows * l2 / 2)`.
    l2 : float
        The penalty. The intercept is free of it.
    fit_intercept : bool
    tol : float
        The duality gap at which to stop, as a share of the objective.
    max_iter : int
        The most steps of the optimiser.

    Attributes
    ----------
    coef_, intercept_ : arrays
        Shaped as in scikit-learn. The losses of several outputs are summed.
    objective_ : float
        The worst-case training loss plus the penalty.
    converged_ : bool
    n_iter_ : int
    warnings_ : tuple of str
    """

    def predict(self, X: Any) -> Floats:
        """Return the predicted values."""
        return self._margins(X)


class RobustLogisticRegression(ProbabilityClassifier, RobustLinearModel):
    """Binary or multinomial logistic regression that minimises its worst-case log loss.

    At size zero it is `LogisticRegression(C=1 / (rows * l2))`. It has the attributes of
    `RobustLinearRegression`, and `classes_`.

    Parameters
    ----------
    within, l2, fit_intercept, tol, max_iter
        As in `RobustLinearRegression`.
    class_weight : dict or "balanced", optional
        Reweights the unshifted distribution.
    """

    def __init__(
        self,
        within: UncertaintySet | None = None,
        *,
        l2: float = 0.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        tol: float = 1e-7,
        max_iter: int = 20_000,
    ) -> None:
        super().__init__(within, l2=l2, fit_intercept=fit_intercept, tol=tol, max_iter=max_iter)
        self.class_weight = class_weight


class RobustLinearSVC(MarginClassifier, RobustLinearModel):
    """A linear support vector classifier that minimises its worst-case hinge loss.

    At size zero it is `SVC(kernel="linear", C=1 / (rows * l2))`, each class against the rest.
    With several classes a row's loss is the sum over them, so they share one worst case.

    Parameters
    ----------
    within, l2, fit_intercept, class_weight, tol, max_iter
        As in `RobustLogisticRegression`, but `l2` is 0.01 by default: a margin needs a penalty.
    loss : {"hinge", "squared_hinge"}
    """

    def __init__(
        self,
        within: UncertaintySet | None = None,
        *,
        l2: float = 0.01,
        loss: str = "hinge",
        fit_intercept: bool = True,
        class_weight: Any = None,
        tol: float = 1e-7,
        max_iter: int = 20_000,
    ) -> None:
        super().__init__(within, l2=l2, fit_intercept=fit_intercept, tol=tol, max_iter=max_iter)
        self.loss = loss
        self.class_weight = class_weight

    def _loss_type(self) -> type[MarginLoss]:
        check_choice("loss", self.loss, _HINGES)
        return _HINGES[self.loss]
