"""Coverage of `evaluate` under the four preset shifts, where the model's prediction is a feature.

python -m experiments.preset_coverage [RUNS]
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from sklearn.linear_model import LinearRegression, LogisticRegression

import stability as st
from experiments.baseline import ALPHAS, ROWS, Z
from experiments.study import save, summarise

SHIFTS = {name: getattr(st.Shift, name)() for name in ("covariate", "label", "concept", "joint")}
CASES = [(loss, shift) for loss in ("brier", "zero_one", "squared_error") for shift in SHIFTS]
CASES.remove(("squared_error", "label"))


def draw_labels(X: np.ndarray, loss: str, rng: np.random.Generator) -> np.ndarray:
    """Each row of X gets a row of labels. The model is linear, and so misses the product."""
    signal = (X[:, 0] - 0.7 * X[:, 1] + 0.6 * X[:, 0] * X[:, 2] - 1)[:, None]
    shape = (len(X), 1 if len(X) == ROWS else 500)
    if loss == "squared_error":
        return signal + np.exp(0.3 * X[:, [3]]) * rng.standard_normal(shape)
    return (rng.random(shape) < special.expit(signal)).astype(int)


def draw(loss: str, n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 5))
    return X, draw_labels(X, loss, rng)


def truth(model: Any, loss: str, shift: str, seed: int) -> np.ndarray:
    """Return the oracle score's mean and variance at each alpha, from 500 labels for each X."""
    X, y = draw(loss, 20_000, seed)
    predicted = model.predict_proba(X)[:, 1] if loss == "brier" else model.predict(X)
    losses = (y - predicted[:, None]) ** 2.0
    if shift == "covariate":
        mu = np.broadcast_to(losses.mean(axis=1, keepdims=True), y.shape)
    elif shift == "label":
        mu = np.where(y, losses[y == 1].mean(), losses[y == 0].mean())
    else:
        mu = losses
    axis = 1 if shift == "concept" else None
    moments = []
    for alpha, threshold in zip(
        ALPHAS, np.quantile(mu, ALPHAS, axis, keepdims=True, method="higher"), strict=True
    ):
        above, tied = mu > threshold, mu == threshold
        kept = above + tied * (1 - alpha - above.mean(axis, keepdims=True)) / tied.mean(axis, keepdims=True)
        score = threshold + kept * (losses - threshold) / (1 - alpha)
        moments.append((score.mean(), score.var()))
    return np.array(moments)


def study(loss: str, shift: str, runs: int) -> pd.DataFrame:
    X, y = draw(loss, ROWS, 10**6)
    model = (LinearRegression() if loss == "squared_error" else LogisticRegression()).fit(X, y[:, 0])
    risk, variance = np.mean([truth(model, loss, shift, 10**6 + seed) for seed in range(1, 9)], axis=0).T
    curves = []
    for seed in range(runs):
        X, y = draw(loss, ROWS, seed)
        curve = st.evaluate(
            model, X, y[:, 0], SHIFTS[shift], loss=loss, within=st.Subsample(ALPHAS), random_state=seed
        )
        # Where every row of the worst case is an error, the oracle has no width to compare with.
        width = np.where(variance > 1e-12, 2 * Z * np.sqrt(variance / ROWS), np.nan)
        curves.append(curve.to_frame().assign(truth=risk.round(12), oracle_width=width))
    return pd.concat(curves).assign(loss=loss, shift=shift)


def main(runs: str = "100") -> None:
    studies = Parallel(-1)(delayed(study)(*case, int(runs)) for case in CASES)
    save(summarise(pd.concat(studies), ["loss", "shift", "size"]), "preset_coverage")


if __name__ == "__main__":
    main(*sys.argv[1:])
