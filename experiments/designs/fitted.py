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
_DRAWS_OF_MUTABLE = 150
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
            "one, given the rest": st.Shift(names[2:3], names[:2] + names[3:]),
            "a flag, given the rest": st.Shift(names[:1], names[1:]),
            "the label, given the inputs": st.Shift([st.TARGET], names),
        }
        if self.loss != "squared_error":
            shifts["all inputs, given the label"] = st.Shift(names, [st.TARGET])
            shifts["one, given the rest and the label"] = st.Shift(
                names[2:3], [*names[:2], *names[3:], st.TARGET]
            )
        return shifts

    def truth(self, shift: st.Shift, alphas: list[float]) -> tuple[np.ndarray, np.ndarray]:
        """Return the worst-case risk and the oracle's per-row standard deviation, by nested Monte Carlo."""
        mu, loss, mass = self._tables(shift)
        order, mass = np.argsort(mu, axis=1, kind="stable"), mass / mass.sum() + 1e-15
        mu, loss, mass = (np.take_along_axis(table, order, 1) for table in (mu, loss, mass))
        within = mass / mass.sum(axis=1, keepdims=True)
        # Few values of Z give a noisy mean loss, so they supply only the rise above it.
        offset = (
            self.losses(*self.sample(_POPULATION // 3, 1)).mean() - (mass * mu).sum() if len(mu) > 2 else 0
        )
        risks, spreads = [], []
        for alpha in alphas:
            kept = ((within.cumsum(axis=1) - alpha) / within).clip(0, 1)
            threshold = np.take_along_axis(mu, (kept > 0).argmax(axis=1)[:, None], 1)
            score = threshold + kept * (loss - threshold) / (1 - alpha)
            risks.append(offset + (mass * kept * mu).sum() / (1 - alpha))
            spreads.append(np.sqrt((mass * np.square(score - (mass * score).sum())).sum()))
        return np.array(risks).clip(0, np.inf if self.loss == "squared_error" else 1), np.array(spreads)

    def lowest_recall(self, alphas: list[float]) -> np.ndarray:
        """Return it for a shift in all inputs, which drops the flagged rows that are likeliest positive."""
        X = self.inputs(_POPULATION, np.random.default_rng(0))
        chance = self.mean_label(X)
        hits = np.sort(chance * self.judged(X))
        kept = np.array([hits[: round((1 - alpha) * len(hits))].sum() for alpha in alphas])
        return np.asarray(kept / (kept + chance.sum() - hits.sum()))

    def _tables(self, shift: st.Shift) -> tuple[np.ndarray, ...]:
        """Return μ, a loss and a mass, each with a row for a value of Z and a column for one of W."""
        rng = np.random.default_rng(0)
        mutable, immutable = (
            np.isin(self.names, list(map(str, side))) for side in (shift.mutable, shift.immutable)
        )
        rest = 1 if (mutable | immutable).all() else _DRAWS_OF_THE_REST
        only_a_class_moves = not mutable.any() and self.loss != "squared_error"
        outer = _POPULATION // (1 if only_a_class_moves else _DRAWS_OF_MUTABLE) if immutable.any() else 1
        shape = outer, _POPULATION // (outer * rest), rest
        X = self.inputs(_POPULATION, rng).reshape(*shape, self.columns)
        X[..., mutable], X[..., immutable] = X[:, :, :1][..., mutable], X[:, :1, :1][..., immutable]
        rows = X.reshape(-1, self.columns)
        mean, predicted = self.mean_label(rows).reshape(shape), self.judged(rows).reshape(shape)
        label = self.labels(mean, rng)[..., 0]
        loss = (label - predicted[..., 0]) ** 2.0
        if only_a_class_moves or st.TARGET in shift.immutable:
            join = np.hstack if only_a_class_moves else np.vstack
            loss = join([np.square(value - predicted[..., 0]) for value in (0, 1)])
            return loss, loss, join([1 - mean[..., 0], mean[..., 0]])
        if st.TARGET in shift.mutable:
            return loss, loss, np.ones_like(loss)
        noise = 1 if self.loss == "squared_error" else mean * (1 - mean)
        expected = (mean - predicted) ** 2 + noise
        mu = expected.mean(axis=2)
        if rest > 1:  # a mean over a few draws of the other columns varies more than μ does
            mu = mu.mean() + (mu - mu.mean()) * np.sqrt(1 - expected.var(2, ddof=1).mean() / rest / mu.var())
        return mu, loss, np.ones_like(mu)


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
