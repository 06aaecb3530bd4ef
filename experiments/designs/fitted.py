"""Fitted models on simulated tables. A tree's or a forest's loss is jagged, unlike any other design's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.tree import DecisionTreeClassifier

import stability as st

_TRAINING_ROWS = 1_500
_POPULATION = 1_200_000
_DRAWS_OF_THE_REST = 100


@dataclass(frozen=True)
class Task:
    """Independent columns, of which the first is a flag. `signal` is the label's log odds, or its mean."""

    columns: int
    signal: Callable[[np.ndarray], np.ndarray]
    estimator: Any
    loss: str

    @property
    def names(self) -> list[str]:
        return [f"x{column}" for column in range(self.columns)]

    def inputs(self, n: int, rng: np.random.Generator) -> np.ndarray:
        X = rng.standard_normal((n, self.columns))
        X[:, 0] = X[:, 0] > 0.3
        return X

    def mean_label(self, X: np.ndarray) -> np.ndarray:
        return self.signal(X.T) if self.loss == "squared_error" else expit(self.signal(X.T))

    def labels(self, mean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.loss == "squared_error":
            return mean + rng.standard_normal(mean.shape)
        return (rng.random(mean.shape) < mean).astype(int)

    def sample(self, n: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
        rng = np.random.default_rng(seed)
        X = self.inputs(n, rng)
        return pd.DataFrame(X, columns=self.names), self.labels(self.mean_label(X), rng)

    @cached_property
    def model(self) -> Any:
        return clone(self.estimator).fit(*self.sample(_TRAINING_ROWS, 10**6))

    def predict(self, X: Any) -> np.ndarray:
        X = pd.DataFrame(X, columns=self.names)
        return self.model.predict(X) if self.loss == "squared_error" else self.model.predict_proba(X)[:, 1]

    def judged(self, X: Any) -> np.ndarray:
        """Return what the label is compared with. Every loss here is the square of their difference."""
        return 1.0 * (self.predict(X) > 0.5) if self.loss == "zero_one" else self.predict(X)

    def losses(self, X: Any, y: np.ndarray) -> np.ndarray:
        return np.asarray(np.square(y - self.judged(X)))

    def shifts(self) -> dict[str, st.Shift]:
        names, half = self.names, self.columns // 2
        shifts = {
            "all inputs": st.Shift(names),
            "all but one": st.Shift(names[:-1]),
            "two inputs": st.Shift(names[1:3]),
            "half, given the rest": st.Shift(names[:half], names[half:]),
            "a flag, given the rest": st.Shift(names[:1], names[1:]),
            "the label, given the inputs": st.Shift([st.TARGET], names),
        }
        if self.loss != "squared_error":
            shifts["all inputs, given the label"] = st.Shift(names, [st.TARGET])
        return shifts

    def truth(self, shift: st.Shift, alphas: list[float]) -> tuple[np.ndarray, np.ndarray]:
        """Return the worst-case risk and the oracle's per-row standard deviation, by nested Monte Carlo."""
        strata = self._strata(shift)
        sizes, risks, spreads = [mu.size for mu, _ in strata], [], []
        for alpha in alphas:
            means, scores = [], []
            for mu, loss in strata:
                order, cut = np.argsort(mu, axis=1, kind="stable"), round(alpha * mu.shape[1])
                mu, loss = np.take_along_axis(mu, order, 1), np.take_along_axis(loss, order, 1)
                is_kept = np.arange(mu.shape[1]) >= cut
                means.append(mu[:, cut:].mean())
                scores.append((mu[:, [cut]] + is_kept * (loss - mu[:, [cut]]) / (1 - alpha)).ravel())
            risks.append(np.average(means, weights=sizes))
            spreads.append(np.concatenate(scores).std())
        return np.array(risks), np.array(spreads)

    def lowest_recall(self, alphas: list[float]) -> np.ndarray:
        """Return it for a shift in all inputs, which drops the flagged rows that are likeliest positive."""
        X = self.inputs(_POPULATION, np.random.default_rng(0))
        chance = self.mean_label(X)
        hits = np.sort(chance * self.judged(X))
        kept = np.array([hits[: round((1 - alpha) * len(hits))].sum() for alpha in alphas])
        return np.asarray(kept / (kept + chance.sum() - hits.sum()))

    def _strata(self, shift: st.Shift) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return tables of μ and of a loss, each with a row for a value of Z and a column for one of W."""
        rng = np.random.default_rng(0)
        mutable, immutable = (
            np.isin(self.names, list(map(str, side))) for side in (shift.mutable, shift.immutable)
        )
        rest = 1 if (mutable | immutable).all() else _DRAWS_OF_THE_REST
        outer = _POPULATION // 100 if immutable.any() else 1
        shape = outer, _POPULATION // (outer * rest), rest
        X = self.inputs(_POPULATION, rng).reshape(*shape, self.columns)
        X[..., mutable], X[..., immutable] = X[:, :, :1][..., mutable], X[:, :1, :1][..., immutable]
        rows = X.reshape(-1, self.columns)
        mean, predicted = self.mean_label(rows).reshape(shape), self.judged(rows).reshape(shape)
        label = self.labels(mean, rng)[..., 0]
        loss = (label - predicted[..., 0]) ** 2.0
        if st.TARGET in shift.immutable:
            return [(loss[label == value][None],) * 2 for value in (0, 1)]
        if st.TARGET in shift.mutable:
            return [(loss, loss)]
        noise = 1 if self.loss == "squared_error" else mean * (1 - mean)
        expected = (mean - predicted) ** 2 + noise
        mu = expected.mean(axis=2)
        if rest > 1:  # a mean over a few draws of the other columns varies more than μ does
            mu = mu.mean() + (mu - mu.mean()) * np.sqrt(1 - expected.var(2, ddof=1).mean() / rest / mu.var())
        return [(mu, loss)]


def _curved(x: np.ndarray) -> np.ndarray:
    return 0.6 * x[0] + x[1] - 0.7 * x[2] + 0.6 * x[1] * x[3] + 0.5 * np.sin(2 * x[4]) - 1.2


def _faint(x: np.ndarray) -> np.ndarray:
    return 0.8 * x[0] * (x[2] > 0) + 0.5 * np.abs(x[1]) + 0.3 * x[3:].sum(axis=0) - 1


def _stepped(x: np.ndarray) -> np.ndarray:
    return (x[1] > 0.5) * (1 + x[0]) - 0.8 * np.tanh(x[2] * x[5]) + 0.4 * (x[3] - x[-1]) - 0.8


_BOOSTED = {"verbose": -1, "n_jobs": 1}
# The first family guided the allowance for a jagged prediction, and the second did not.
FITTED = {
    "guiding": {
        "logistic": Task(6, _curved, LogisticRegression(), "zero_one"),
        "boosted": Task(6, _curved, LGBMClassifier(**_BOOSTED), "zero_one"),
        "boosted, wide": Task(20, _curved, LGBMClassifier(**_BOOSTED), "brier"),
        "network": Task(10, _faint, MLPClassifier((32,), max_iter=300, random_state=0), "zero_one"),
        "extra trees": Task(
            10, _faint, ExtraTreesClassifier(15, min_samples_leaf=2, random_state=0), "brier"
        ),
        "boosted regression": Task(6, _curved, LGBMRegressor(**_BOOSTED), "squared_error"),
    },
    "unseen": {
        "tree": Task(10, _faint, DecisionTreeClassifier(max_depth=7, random_state=0), "zero_one"),
        "forest": Task(14, _stepped, RandomForestClassifier(20, random_state=0), "zero_one"),
        "small boosted": Task(8, _stepped, LGBMClassifier(num_leaves=6, **_BOOSTED), "brier"),
        "forest regression": Task(10, _faint, RandomForestRegressor(10, random_state=0), "squared_error"),
        "network regression": Task(
            8, _stepped, MLPRegressor(hidden_layer_sizes=(48,), max_iter=400, random_state=0), "squared_error"
        ),
    },
}
