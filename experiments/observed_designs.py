"""Pairs of sites whose risks are known exactly: a pool of rows, and the same pool tilted by known weights.

`adult.parquet` is the UCI Adult table (doi:10.24432/C5XW20), and `ist.parquet` the International Stroke
Trial (doi:10.7488/ds/104).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.special import expit, ndtr
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression

import stability as st
from stability.datasets import load_flights, make_sepsis

POOL = 300_000
_TRAINING_ROWS = 3_000


@dataclass(frozen=True)
class Sites:
    """`other_y` are the labels under another concept, and `covered` the rows that the source can hold."""

    X: pd.DataFrame
    y: np.ndarray
    model: Any
    tilt: np.ndarray
    other_y: np.ndarray | None = None
    shift: st.Shift = field(default_factory=st.Shift.covariate)
    covered: np.ndarray | None = None
    n_target: int = 5_000

    def losses(self, y: np.ndarray) -> np.ndarray:
        if hasattr(self.model, "predict_proba"):
            scores = self.model.predict_proba(self.X)
            errors = np.square(scores - (y[:, None] == self.model.classes_)).sum(axis=1)
            return errors / 2 if scores.shape[1] == 2 else errors
        return np.square((self.model if callable(self.model) else self.model.predict)(self.X) - y)

    def draw(self, n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(seed)
        source = rng.choice(len(self.X) if self.covered is None else np.flatnonzero(self.covered), n)
        return source, rng.choice(len(self.X), self.n_target, p=self.tilt / self.tilt.sum())


def _coin(chance: Any, rng: np.random.Generator) -> np.ndarray:
    return (rng.random(len(chance)) < np.asarray(chance)).astype(int)


def _normal(log_tilt: Callable[[pd.DataFrame], Any], regression: bool = False, **options: Any) -> Sites:
    """A linear model of a curved truth, so that its loss depends on where the rows lie."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(POOL, 10))).add_prefix("x")
    signal = X.x0 + X.x1 * X.x2 - 0.5 * X.x0**2 + 0.5 * X.x3
    if regression:
        y, other_y = (np.asarray(signal + slope * X.x4 + rng.normal(size=POOL)) for slope in (0, 0.6))
    else:
        y, other_y = (_coin(expit(signal + slope * X.x4), rng) for slope in (0, 1))
    model = (LinearRegression() if regression else LogisticRegression()).fit(
        X[:_TRAINING_ROWS], y[:_TRAINING_ROWS]
    )
    if "hole" in options:
        hole = np.asarray(options.pop("hole")(X))
        # Where the source has no rows, the model is always wrong.
        y, other_y = (np.where(hole, 1 - model.predict(X), labels) for labels in (y, other_y))
        options["covered"] = ~hole
    return Sites(X, y, model, np.exp(np.asarray(log_tilt(X))), other_y, **options)


def _pocket(
    region: Callable[[pd.DataFrame], Any] | None,
    kept: float = 0.0,
    columns: int = 10,
    log_tilt: Callable[[pd.DataFrame], Any] = lambda X: 0 * X.x0,
    learner: Any = None,
    **options: Any,
) -> Sites:
    """The source has the share `kept` of its rows in a region where the model's label is always wrong.

    The region is given on the columns' quantiles. A `learner` is scored on its probabilities, and the
    default model on its labels.
    """
    rng = np.random.default_rng(3)
    X = pd.DataFrame(rng.normal(size=(POOL, columns))).add_prefix("x")
    y = _coin(expit(2 * X.x0 + X.x1 * X.x2 - 1.5 * X.x3), rng)
    fitted = (LogisticRegression() if learner is None else learner).fit(
        X[:_TRAINING_ROWS], y[:_TRAINING_ROWS]
    )
    pocket = np.zeros(POOL, bool) if region is None else np.asarray(region(ndtr(X)))
    y[pocket] = 1 - fitted.predict(X)[pocket]
    covered = ~pocket | (rng.random(POOL) < kept)
    model = fitted.predict if learner is None else fitted
    return Sites(X, y, model, np.exp(np.asarray(log_tilt(X))), covered=covered, **options)


def _box(share: float, **centres: float) -> Callable[[pd.DataFrame], Any]:
    half = share ** (1 / len(centres)) / 2
    return lambda U: ((U[list(centres)] - pd.Series(centres)).abs() < half).all(axis=1)


def _ball(radius: float, **centres: float) -> Callable[[pd.DataFrame], Any]:
    return lambda U: np.square(U[list(centres)] - pd.Series(centres)).sum(axis=1) < radius**2


def _classes(shares: list[float], labels_only: bool = False) -> Sites:
    rng = np.random.default_rng(1)
    y = rng.choice(len(shares), POOL, p=np.array([0.8, 0.2] if len(shares) == 2 else [0.5, 0.3, 0.2]))
    X = pd.DataFrame(rng.normal(size=(POOL, 4)) + 1.5 * np.eye(4)[y]).add_prefix("x")
    # Tiny weights make the penalty strong, so that the probabilities are not calibrated.
    weight = np.full(_TRAINING_ROWS, 1 if labels_only else 0.01)
    fitted = LogisticRegression().fit(X[:_TRAINING_ROWS], y[:_TRAINING_ROWS], sample_weight=weight)
    model = fitted.predict if labels_only else fitted
    return Sites(X, y, model, (shares / np.bincount(y))[y], shift=st.Shift.label())


def _lab_orders() -> Sites:
    rows = make_sepsis(POOL)
    y, ordered = rows.pop("sepsis").to_numpy(), rows.lactate.notna()
    source, target = np.where(y, 0.75, 0.15), np.where(y, 0.6, 0.4)
    tilt = np.where(ordered, target / source, (1 - target) / (1 - source)) * np.exp(rows.age.to_numpy() / 40)
    shift = st.Shift(st.Missing("lactate"), ["age", st.TARGET])
    return Sites(
        rows, y, lambda X: expit(-3 + 2.5 * X.lactate.notna() + (X.heart_rate - 84) / 20), tilt, shift=shift
    )


def _table(X: pd.DataFrame, y: np.ndarray, log_tilt: Any, flipped: Any) -> Sites:
    """A real table, whose other concept turns a fifth of the labels in a subgroup to 1."""
    rng = np.random.default_rng(2)
    numbers = X.select_dtypes("number").dropna(axis=1)
    centre, spread = numbers.mean(), numbers.std()
    fitted = LogisticRegression().fit((numbers - centre) / spread, y)
    other_y = np.maximum(y, _coin(0.2 * flipped, rng))

    def model(rows: pd.DataFrame) -> np.ndarray:
        return fitted.predict_proba((rows[numbers.columns] - centre) / spread)[:, 1]

    return Sites(X, y, model, np.exp(np.asarray(log_tilt, float)), other_y)


def _flights() -> Sites:
    rows = load_flights()
    X = rows[["month", "hour", "origin", "distance", "humidity", "wind_speed", "visibility"]]
    log_tilt = (
        0.12 * X.hour
        + 0.7 * (X.origin == "EWR")
        + 0.8 * X.month.isin([6, 7, 12])
        + X.humidity.fillna(60) / 50
    )
    return _table(X, rows.late.to_numpy(), log_tilt, X.origin == "JFK")


def _adult(folder: Path) -> Sites:
    rows = pd.read_parquet(folder / "adult.parquet")
    X = rows[["age", "education-num", "hours-per-week", "sex", "race", "relationship", "capital-gain"]]
    log_tilt = 0.25 * X["education-num"] - ((X.age - 50) / 20) ** 2 + 0.5 * (X.sex == "Male")
    return _table(X, (rows.income == ">50K").to_numpy(int), log_tilt, X.sex == "Female")


def _stroke(folder: Path) -> Sites:
    rows = pd.read_parquet(folder / "ist.parquet")
    X = rows[["AGE", "RSBP", "RDELAY", "SEX", "RCONSC", "STYPE", "RCT", "RATRIAL"]]
    log_tilt = X.AGE / 20 + (X.RCONSC != "F") * (X.RCT == "Y") - X.RDELAY / 30
    return _table(X, rows.ID14.to_numpy(int), log_tilt, X.RCT == "N")


def simulated() -> dict[str, Callable[[], Sites]]:
    return {
        "no shift": lambda: _normal(lambda X: 0 * X.x0),
        "mean shift of 1": lambda: _normal(lambda X: -X.x0),
        "mean shift of 1.5": lambda: _normal(lambda X: -1.2 * X.x0 + 0.9 * X.x1),
        "narrower and correlated": lambda: _normal(lambda X: -0.5 * (X.x1 + X.x2) ** 2 - 0.3 * X.x0**2),
        "squared error": lambda: _normal(lambda X: 0.6 * X.x0 + 0.4 * X.x1, regression=True),
        "500 target rows": lambda: _normal(lambda X: -X.x0, n_target=500),
        "label shift": lambda: _classes([0.5, 0.5]),
        "label shift, labels only": lambda: _classes([0.5, 0.5], labels_only=True),
        "label shift, 3 classes": lambda: _classes([0.15, 0.25, 0.6]),
        "test ordering": _lab_orders,
        "flights": _flights,
    }


def without_overlap() -> dict[str, Callable[[], Sites]]:
    """Designs on which weights cannot give a narrow interval, so that only coverage counts."""
    return {
        "mean shift of 2.5": lambda: _normal(lambda X: -2.5 * X.x0),
        "source ends in one column": lambda: _normal(lambda X: 0.5 * X.x0, hole=lambda X: X.x0 > 1.5),
        "source ends on a diagonal": lambda: _normal(lambda X: 0.3 * X.x0, hole=lambda X: X.x0 + X.x1 > 1.8),
    }


def pockets() -> dict[str, Callable[[], Sites]]:
    """Designs that guided the search for pockets. Only coverage counts, but for those with no pocket."""
    two, three = {"x1": 0.6, "x4": 0.35}, {"x0": 0.65, "x2": 0.4, "x5": 0.7}
    boosted = LGBMClassifier(n_jobs=1, verbose=-1)
    return {
        "empty 3% in 2 columns": lambda: _pocket(_box(0.03, **two)),
        "empty 3% in 3 columns": lambda: _pocket(_box(0.03, **three)),
        "empty 6% in 3 columns": lambda: _pocket(_box(0.06, **three), columns=6),
        "thin 6% in 2 columns": lambda: _pocket(_box(0.06, **two), kept=0.15),
        "thin 6% in 3 columns": lambda: _pocket(_box(0.06, **three), kept=0.15),
        "empty ball of 5%": lambda: _pocket(_ball(0.23, **three)),
        "empty 4% and a mean shift": lambda: _pocket(_box(0.04, **two), log_tilt=lambda X: 0.7 * X.x0),
        "empty 2% corner, 30 columns": lambda: _pocket(lambda U: (U.x7 > 0.86) & (U.x20 < 0.14), columns=30),
        "empty 3% in 3 of 30 columns": lambda: _pocket(_box(0.03, **three), columns=30),
        "thin 6% corner in 3 columns": lambda: _pocket(
            lambda U: (U.x0 > 0.6) & (U.x1 > 0.6) & (U.x2 < 0.4), 0.15
        ),
        "LightGBM, empty 3%": lambda: _pocket(_box(0.03, **three), learner=boosted),
        "LightGBM, no pocket": lambda: _pocket(None, log_tilt=lambda X: -X.x0, learner=boosted),
    }


def unseen_pockets() -> dict[str, Callable[[], Sites]]:
    """Designs that had no part in setting the search's constants."""
    forest, spot = RandomForestClassifier(random_state=0), {"x2": 0.3, "x3": 0.55}

    def band(U: pd.DataFrame) -> Any:
        return ((U.x1 - U.x2).abs() < 0.07) & ((U.x1 + U.x2 - 1).abs() < 0.35)

    def twins(U: pd.DataFrame) -> Any:
        return _box(0.025, **spot)(U) | _box(0.025, x0=0.8, x5=0.2)(U)

    return {
        "empty 5% in 4 columns": lambda: _pocket(_box(0.05, x0=0.3, x1=0.5, x4=0.7, x6=0.4), columns=8),
        "empty slanted band of 5%": lambda: _pocket(band, columns=5),
        "two empty pockets of 2.5%": lambda: _pocket(twins, columns=7),
        "thin disc of 8%": lambda: _pocket(_ball(0.16, **spot), kept=0.25, columns=15),
        "empty 8%, 1,000 target rows": lambda: _pocket(_box(0.08, **spot), n_target=1_000),
        "empty 4% and a curved shift": lambda: _pocket(_box(0.04, **spot), log_tilt=lambda X: -0.4 * X.x0**2),
        "forest, thin 5%": lambda: _pocket(_box(0.05, x1=0.7, x3=0.3, x4=0.5), kept=0.1, learner=forest),
        "forest, no pocket": lambda: _pocket(None, log_tilt=lambda X: 0.8 * X.x3, learner=forest),
        "empty 1% in 3 columns": lambda: _pocket(_box(0.01, x0=0.4, x1=0.6, x2=0.5), columns=6),
    }


def real(folder: Path) -> dict[str, Callable[[], Sites]]:
    return {"adult": lambda: _adult(folder), "stroke trial": lambda: _stroke(folder)}
