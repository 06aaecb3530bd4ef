"""Coverage under KL, chi-square, Cressie-Read and total variation balls with a shift.

python -m experiments.divergence_coverage

The truth comes from nested Monte Carlo on the true conditional loss, with formulas written here
and none of the package's solvers.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from scipy.optimize import brentq

import stability as st
from experiments.baseline import ROWS, Z
from experiments.designs import DESIGNS, UNSEEN, Design
from experiments.study import geometric_mean, save, summarise
from stability.sets import UncertaintySet

RADII = [0.1, 0.5]
RUNS = 100
STUDIED = DESIGNS | {name: UNSEEN[name] for name in ("bump", "wards", "three_way", "stable_proxy")}


def kl_weights(mu: np.ndarray, price: float) -> np.ndarray:
    return mu.shape[1] * special.softmax(mu / price, axis=1)


def chi_square_weights(mu: np.ndarray, price: float) -> np.ndarray:
    """Project each ascending row onto the weights of mean one."""
    scaled = mu / (2 * price)
    cuts = (scaled[:, ::-1].cumsum(axis=1) - mu.shape[1]) / np.arange(1, mu.shape[1] + 1)
    return np.maximum(scaled - cuts.max(axis=1, keepdims=True), 0)


def cressie_read_weights(mu: np.ndarray, price: float) -> np.ndarray:
    """At k = 1.5 a weight is the square of its height above a cut. Newton's method finds each row's."""
    scaled = (mu - mu[:, -1:]) / (2 * price)
    cut = scaled[:, :1] - 1
    while (size := np.sqrt(np.square(height := np.maximum(scaled - cut, 0)).mean(axis=1))).max() > 1 + 1e-6:
        cut += ((size - 1) * size / height.mean(axis=1))[:, None]
    return np.square(height)


# The set, its worst-case weights at a price, its f, and the slope of f.
Function = Callable[[np.ndarray], np.ndarray]
BALLS: dict[
    str, tuple[Callable[..., UncertaintySet], Callable[[np.ndarray, float], np.ndarray], Function, Function]
] = {
    "kl": (st.KL, kl_weights, lambda t: special.xlogy(t, t) - t + 1, np.log),
    "chi_square": (st.ChiSquare, chi_square_weights, lambda t: (t - 1) ** 2, lambda t: 2 * (t - 1)),
    "cressie_read": (
        partial(st.CressieRead, 1.5),
        cressie_read_weights,
        lambda t: (t**1.5 - 1.5 * t + 0.5) / 0.75,
        lambda t: 2 * (np.sqrt(t) - 1),
    ),
}


def truth(design: Design, ball: str, radius: float) -> tuple[float, float]:
    """Return the risk, and the standard deviation of the score with the true nuisances."""
    _, tilt, f, slope = BALLS[ball]
    risks, variances, price = [], [], None
    for offset, mu, loss in design.draws(8):
        if np.ptp(mu, axis=1).max() == 0:
            # Any weights in the ball are worst. Like the oracle for subsamples, this one spends the budget.
            return offset + mu.mean(), float(np.sqrt(loss.var() + _spent(ball, radius) * (loss - mu).var()))
        price = price or _price(lambda price, mu=mu: f(tilt(mu, price)).mean() - radius)
        weights = tilt(mu, price)
        threshold = mu[:, -1:] - price * slope(weights[:, -1:])
        penalty = price * (f(weights) - radius)
        risks.append(offset + (weights * mu - penalty).mean())
        variances.append((threshold + weights * (loss - threshold) - penalty).var())
    return float(np.mean(risks)), float(np.sqrt(np.mean(variances)))


def _price(overspend: Callable[[float], float]) -> float:
    """Return the price that spends the budget, or next to nothing where even the top values do not."""
    return (
        1e-5
        if overspend(1e-5) < 0
        else float(np.exp(brentq(lambda x: overspend(np.exp(x)), np.log(1e-5), 4, xtol=1e-3)))
    )


def _spent(ball: str, radius: float) -> float:
    """Return the variance of the worst-case weights of a normal conditional loss."""
    return float(np.expm1(2 * radius)) if ball == "kl" else radius


def variation_truth(design: Design, radius: float) -> float:
    """Move the mass that gains most to the top of its own law. With a continuous W this is a lower bound."""
    risks = []
    for offset, mu, _ in design.draws(4):
        gains = np.sort((mu[:, -1:] - mu).ravel())
        risks.append(offset + mu.mean() + gains[-int(radius * len(gains)) :].sum() / len(gains))
    return float(np.mean(risks))


def study(name: str, ball: str) -> pd.DataFrame:
    warnings.simplefilter("ignore", st.StabilityWarning)
    design, is_variation = STUDIED[name], ball == "total_variation"
    within = st.TotalVariation([0.05, 0.2]) if is_variation else BALLS[ball][0](RADII)
    truths = [
        (variation_truth(design, r), np.nan) if is_variation else truth(design, ball, r) for r in within.sizes
    ]
    risk, spread = np.transpose(truths)
    curves = []
    for seed in range(RUNS // 2 if is_variation else RUNS):
        frame, loss, mutable, immutable = design.sample(ROWS, seed)
        curve = st.worst_case_risk(
            frame, loss, st.Shift(mutable, immutable), within=within, random_state=seed
        )
        curves.append(curve.to_frame().assign(truth=risk, oracle_width=2 * Z * spread / ROWS**0.5))
    return pd.concat(curves).assign(ball=ball, family="core" if name in DESIGNS else "unseen", design=name)


def main() -> None:
    cases = [(name, ball) for ball in ("kl", "chi_square") for name in STUDIED]
    cases += [
        (name, "cressie_read") for name in ("smooth", "needle", "one_lab", "conditional", "bump", "wards")
    ]
    cases += [(name, "total_variation") for name in ("needle", "one_lab", "cells", "stable", "wards")]
    runs = pd.concat(Parallel(-1)(delayed(study)(*case) for case in cases))
    unbounded = np.isinf(runs.high)
    runs.loc[unbounded, "oracle_width"] = np.nan
    cell = ["ball", "family", "design", "size"]
    cells = summarise(runs, cell)
    cells["unbounded"] = (
        runs.assign(unbounded=unbounded).groupby(cell, sort=False).unbounded.mean().to_numpy()
    )
    save(cells, "divergence_coverage")
    totals = {"coverage": ["mean", "min"], "width_ratio": [geometric_mean, "max"], "unbounded": "max"}
    print(cells.groupby(["ball", "family"], sort=False).agg(totals).round(3).to_string())


if __name__ == "__main__":
    main()
