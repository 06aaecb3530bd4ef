"""Gradient boosting against the worst case."""

from __future__ import annotations

from typing import Any

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from sklearn.base import RegressorMixin, is_classifier
from sklearn.utils import assert_all_finite, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from stability.arrays import Floats
from stability.checks import check_count, check_number
from stability.dro.estimator import ProbabilityClassifier, RobustEstimator, TrainingRows, as_input_errors
from stability.dro.reweighted_trees import ReweightedTrees
from stability.errors import InputError, warn
from stability.inputs.frames import Frame
from stability.inputs.table import Table
from stability.nuisance.folds import shuffled_units
from stability.sets import UncertaintySet

_FEWEST_TO_HOLD_OUT = 100
_ROWS_AT_FIRST_PACE = 10_000
_FASTEST_PACE = 1.5  # Longer steps than this end at a higher held-out risk.
_BINNING_ROWS = 20_000
_LEAF_COUNTS = (31, 7)  # A worst case rests on few rows, which small trees overfit less.
_OWN_SETTINGS = ("objective", "boosting", "boosting_type", "num_iterations", "n_estimators", "num_leaves")
_TREE_SETTINGS = (
    "max_depth",
    "min_child_samples",
    "colsample_bytree",
    "reg_alpha",
    "reg_lambda",
)


class RobustLGBM(RobustEstimator):
    def __init__(
        self,
        within: UncertaintySet | None = None,
        *,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        num_leaves: int | None = None,
        max_depth: int = -1,
        min_child_samples: int = 20,
        colsample_bytree: float = 1.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 0.0,
        damping: float = 0.7,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.2,
        n_iter_no_change: int | None = None,
        class_weight: Any = None,
        lightgbm_params: dict[str, Any] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.within = within
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.max_depth = max_depth
        self.min_child_samples = min_child_samples
        self.colsample_bytree = colsample_bytree
        self.reg_alpha = reg_alpha
        self.reg_lambda = reg_lambda
        self.damping = damping
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.lightgbm_params = lightgbm_params
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Any:
        """Fit to a frame or an array. The rows of each of `groups` are held out together."""
        self._check_settings()
        features = self._features(X, reset=True)
        with as_input_errors():
            y = column_or_1d(y, warn=True)
            assert_all_finite(y, input_name="y")
        if len(y) != features.shape[0]:
            raise InputError(f"X has {features.shape[0]:,} rows, but y has {len(y):,}.")
        rows = self._training_rows(features, y, sample_weight, groups)
        seed = int(check_random_state(self.random_state or 0).randint(2**31 - 1))
        stops = (
            len(rows.weight) >= _FEWEST_TO_HOLD_OUT if self.early_stopping == "auto" else self.early_stopping
        )
        rounds = self.n_estimators or (1000 if stops else 100)
        # More rows support a closer fit. Longer steps reach it in about as many rounds.
        pace = float(np.clip((len(rows.weight) / _ROWS_AT_FIRST_PACE) ** 0.5, 1, _FASTEST_PACE))
        given_rate = (self.lightgbm_params or {}).get("learning_rate", self.learning_rate)
        pace = pace if stops and given_rate is None else 1.0
        self.learning_rate_ = 0.1 * pace if given_rate is None else given_rate
        parameters = self._parameters(seed, bool(stops))
        trees = ReweightedTrees(rows, self._set(), parameters, self._categories(), self.damping)

        leaf_counts = (self.num_leaves,) if self.num_leaves else _LEAF_COUNTS
        self.num_leaves_ = leaf_counts[0]
        self.validation_risk_: Floats = np.empty(0)
        doubts = []
        if stops:
            held, patience = self._held_out(rows, seed), self.n_iter_no_change or round(20 / pace)
            tried = {count: trees.validate(held, count, rounds, patience) for count in leaf_counts}
            self.num_leaves_, self.validation_risk_ = min(tried.items(), key=lambda item: item[1].min())
            limit, rounds = rounds, int(self.validation_risk_.argmin())
            self.converged_ = rounds < limit - min(patience, limit // 10)
            if not self.converged_:
                doubts.append(
                    f"The fit did not converge: the held-out worst-case risk was still falling after {limit} "
                    "rounds. Raise n_estimators or learning_rate."
                )
            if rounds == 0 and self.validation_risk_[0] > 0:
                doubts.append(
                    f"The model is a constant: within {trees.within}, no tree lowered the held-out "
                    "worst-case risk. A smaller set may give a useful model."
                )
        self.trees_, risks = trees.grow(self.num_leaves_, rounds)
        self.intercept_ = trees.start
        if not stops:
            self.converged_ = bool(risks[-1] <= risks.min() + 0.01 * risks[0])
            if not self.converged_:
                doubts.append(
                    f"The fit did not converge: the worst-case training risk ended at {risks[-1]:.4g}, above "
                    f"its best of {risks.min():.4g}. Use early_stopping, or a lower learning_rate."
                )
        if is_classifier(self):
            self.classes_ = rows.classes
        self.n_estimators_ = self.trees_.current_iteration()
        self.feature_importances_ = self.trees_.feature_importance()
        self.warnings_ = warn(doubts)
        return self

    def _check_settings(self) -> None:
        for name, least in (("n_estimators", 1), ("num_leaves", 2), ("n_iter_no_change", 1)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        if taken := [name for name in _OWN_SETTINGS if name in (self.lightgbm_params or {})]:
            raise InputError(f"lightgbm_params cannot set {taken[0]!r}: the estimator controls it.")
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, 0, strict=True)
        check_number("damping", self.damping, 0, 0.999)
        check_number("validation_fraction", self.validation_fraction, 0, 0.9, strict=True)
        if self.early_stopping not in (True, False, "auto"):
            raise InputError(f"early_stopping must be True, False or 'auto', not {self.early_stopping!r}.")
        if self.class_weight is not None and not is_classifier(self):
            raise InputError("class_weight is for classifiers. Use sample_weight.")

    def _parameters(self, seed: int, stops: bool) -> dict[str, Any]:
        parameters = {name: getattr(self, name) for name in _TREE_SETTINGS}
        parameters |= {"seed": seed, "num_threads": effective_n_jobs(self.n_jobs), "verbose": -1}
        parameters["learning_rate"] = self.learning_rate_
        if stops:
            parameters["bin_construct_sample_cnt"] = _BINNING_ROWS
        return parameters | (self.lightgbm_params or {})

    def _held_out(self, rows: TrainingRows, seed: int) -> Any:
        places = shuffled_units(len(rows.weight), rows.groups, seed)
        units = int(places.max()) + 1
        if units < 2:
            raise InputError(
                "Early stopping needs at least two rows, or groups, so that one can be held out."
            )
        return places < np.clip(round(units * self.validation_fraction), 1, units - 1)

    def _categories(self) -> list[int]:
        columns = self._reference.columns if self._reference else ()
        return [position for position, column in enumerate(columns) if column.kind == "category"]

    def _features(self, X: Any, *, reset: bool) -> Any:
        """Return a numeric matrix, in which a frame's categories have the codes that they had in `fit`."""
        is_frame = hasattr(X, "columns")
        if reset:
            self._reference: Table | None = None
        with as_input_errors():
            X = validate_data(
                self,
                X,
                reset=reset,
                skip_check_array=is_frame or bool(self._categories()),
                accept_sparse="csr",
                dtype=[np.float64, np.float32],
                ensure_all_finite="allow-nan",
            )
        if not is_frame and not self._categories():
            return sparse.csr_matrix(X) if sparse.issparse(X) else X
        table = Frame(X).table()
        if reset:
            self._reference = table.take(np.arange(0))
        elif self._reference:
            table = table.recoded_like(self._reference)
        elif words := [column.name for column in table.columns if column.kind != "number"]:
            raise InputError(
                f"The model was fitted on numbers, but column {words[0]!r} does not hold numbers."
            )
        return np.array([column.values for column in table.columns], float).T

    def _margins(self, X: Any) -> Floats:
        check_is_fitted(self, "trees_")
        features = self._features(X, reset=False)
        margins = self.trees_.predict(features, raw_score=True, num_threads=effective_n_jobs(self.n_jobs))
        return margins.reshape(features.shape[0], -1) + self.intercept_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class RobustLGBMRegressor(RegressorMixin, RobustLGBM):
    """LightGBM trees that minimise the worst-case squared error.

    Each round reweights the rows towards the current worst case. The number of rounds is chosen by the
    worst-case risk of held-out rows, and the trees are then grown again on all rows. At size zero with
    `early_stopping=False` this is `LGBMRegressor`.

    Parameters
    ----------
    within : UncertaintySet, default ChiSquare(0.1)
        A named set of one size.
    n_estimators : int, optional
        The most rounds: by default 1,000 with early stopping, and 100 without.
    num_leaves : int, optional
        By default 31 or 7, whichever has the lower held-out risk, and 31 without early stopping.
    learning_rate : float, optional
        By default 0.1. With early stopping it grows as the root of the rows past 10,000, up to 0.15.
    max_depth, min_child_samples, colsample_bytree, reg_alpha, reg_lambda
        As in LightGBM.
    damping : float
        The share of the last round's row weights that each round keeps.
    early_stopping : bool or "auto"
        "auto" stops early from 100 rows up.
    validation_fraction : float
        The share of rows, or of groups, held out to choose the number of rounds.
    n_iter_no_change : int, optional
        How many rounds with next to no fall in the held-out risk end the search. By default 20, and
        fewer as the default learning rate grows.
    class_weight : dict or "balanced", optional
        For the classifier: reweights the unshifted distribution.
    lightgbm_params : dict, optional
        Other settings of LightGBM's trees, such as `monotone_constraints`.
    random_state : int
    n_jobs : int, optional
        Threads, as joblib counts them.

    Attributes
    ----------
    trees_ : lightgbm.Booster
        Its raw score plus `intercept_` is the prediction, or the log odds.
    n_estimators_, num_leaves_ : int
    learning_rate_ : float
    validation_risk_ : array
        The held-out worst-case risk after 0, 1, 2, ... rounds.
    feature_importances_ : array
        The number of splits on each column.
    converged_ : bool
    warnings_ : tuple of str
    """

    def predict(self, X: Any) -> Floats:
        """Return the predicted values."""
        return self._margins(X)[:, 0]


class RobustLGBMClassifier(ProbabilityClassifier, RobustLGBM):
    """LightGBM trees that minimise the worst-case log loss, for two classes or more.

    It has the parameters and attributes of `RobustLGBMRegressor`, and `classes_`. At size zero with
    `early_stopping=False` it is `LGBMClassifier`.
    """
