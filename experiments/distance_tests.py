"""False alarms and power of each test of no shift."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from experiments.speed.peers.distances import full_kernel_test
from experiments.study import save
from stability import StabilityWarning, distances

NULL_RUNS = 400
POWER_RUNS = 100
PEER_RUNS = 60
LEVEL = 0.05

TESTS: dict[str, Callable[..., Any]] = {
    "total_variation": distances.total_variation,
    "proxy_a_distance": distances.proxy_a_distance,
    "h_divergence": distances.h_divergence,
    "h_delta_h_divergence": distances.h_delta_h_divergence,
    "discrepancy, halfspaces": partial(distances.discrepancy, hypotheses="linear"),
    "discrepancy, squared": partial(distances.discrepancy, loss="squared_error"),
    "wasserstein": distances.wasserstein,
    "mmd": distances.mmd,
    "mmd, features": partial(distances.mmd, method="features"),
    "by_column": distances.by_column,
}


def normal(rng: np.random.Generator, n: int) -> np.ndarray:
    return rng.normal(size=(n, 5))


def binary(rng: np.random.Generator, n: int) -> np.ndarray:
    return rng.random((n, 3)) < [0.5, 0.2, 0.03]


def messy(rng: np.random.Generator, n: int) -> pd.DataFrame:
    """Sorted rows with a heavy tail, missing values and many rare levels."""
    frame = pd.DataFrame(
        {
            "cost": rng.standard_cauchy(n),
            "lab": np.where(rng.random(n) < 0.6, np.nan, rng.lognormal(size=n).round(1)),
            "code": np.minimum(rng.zipf(1.5, n), 300).astype(str),
        }
    )
    return frame.sort_values("cost")


def alarms(draw: Callable[..., Any], n: int, m: int, shift: float, runs: int, **options: Any) -> list[float]:
    found = []
    for run in range(runs):
        rng = np.random.default_rng([n, m, run])
        source, target = draw(rng, n), draw(rng, m)
        target = target + shift if shift else target
        found.append([test(source, target, random_state=run, **options).p_value for test in TESTS.values()])
    return list(np.mean(np.array(found) <= LEVEL, axis=0))


def beside_full_kernel() -> pd.DataFrame:
    """Both tests see the same samples, with a shift that is only just within reach."""
    found = []
    for run in range(PEER_RUNS):
        source, target = np.random.default_rng(run).normal(size=(2, 5000, 20))
        target += 0.018
        ours = distances.mmd(source, target, permutations=99, random_state=run).p_value
        found.append([ours <= LEVEL, full_kernel_test(source, target, 99) <= LEVEL])
    return pd.DataFrame({"test": ["mmd", "full kernel"], "runs": PEER_RUNS, "power": np.mean(found, axis=0)})


def main() -> None:
    warnings.simplefilter("ignore", StabilityWarning)
    table = pd.DataFrame({"test": list(TESTS)})
    for draw, n, m in [(normal, 800, 80), (binary, 3000, 300), (messy, 260, 260)]:
        table[f"{draw.__name__} {n}:{m}"] = alarms(draw, n, m, 0, NULL_RUNS, permutations=99)
    table["power"] = alarms(normal, 800, 80, 0.6, POWER_RUNS)
    save(table, "distance_tests")
    save(beside_full_kernel(), "mmd_power")


if __name__ == "__main__":
    main()
