"""Small boosted trees for whatever a smoother model left over."""

from __future__ import annotations

from dataclasses import dataclass
from threading import Lock
from types import ModuleType
from typing import Any

import numpy as np

from stability.arrays import Bools, Floats, Ints
from stability.nuisance.features import Features
from stability.nuisance.link import Response

_MOST_ROUNDS = 200
_SMALLEST_PATIENCE = 3
_MOST_EXTRA_ROUNDS = 10
_CLEAR_HARM = 1.5
_MANY_ROWS = 20_000
FIXED_PARAMETERS = {
    "objective": "none",
    "max_delta_step": 3.0,
    "min_sum_hessian_in_leaf": 1e-9,
    "enable_bundle": False,
    "is_enable_sparse": False,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "seed": 0,
    "verbose": -1,
}

_binning = Lock()


def import_lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError as error:
        raise ImportError(
            f"LightGBM did not load ({error}). On macOS it needs `brew install libomp`."
        ) from error
    return lightgbm


@dataclass(frozen=True)
class Trees:
    booster: Any
    rounds: int

    def margin(self, features: Features) -> Floats:
        if not self.rounds:
            return np.zeros(len(features), np.float32)
        margin = self.booster.predict(
            features.numbers, num_iteration=self.rounds, raw_score=True, num_threads=1
        )
        return margin.astype(np.float32)


def _bin(features: Features) -> Any:
    bins, sample = (63, 1000) if len(features) < _MANY_ROWS else (255, 5000)
    parameters = FIXED_PARAMETERS | {"max_bin": bins, "bin_construct_sample_cnt": sample}
    return import_lightgbm().Dataset(features.numbers, params=parameters).construct()


def _dataset(features: Features, rows: Ints | None) -> Any:
    """Return the given ascending rows, binned. Binning costs more than the trees, so folds share it."""
    if rows is None or 3 * len(rows) < len(features):
        return _bin(features if rows is None else features.take(rows))
    with _binning:
        return features.once(_bin, lambda: _bin(features)).subset(rows.tolist()).construct()


class Boosting:
    """Rows on which trees can grow from any starting margin. `validation` marks those that judge them."""

    def __init__(self, features: Features, rows: Ints | None, validation: Bools) -> None:
        self.training, self.held = (~validation).astype(np.float32), np.flatnonzero(validation)
        self.dataset, root = _dataset(features, rows), len(validation) ** 0.5
        # LightGBM refuses to boost where every feature fell into a single bin.
        self.can_split = any(self.dataset.feature_num_bin(at) > 1 for at in range(len(features.dense)))
        self.parameters = self.dataset.params | {
            "num_leaves": int(np.clip(root / 10, 4, 31)),
            "min_data_in_leaf": int(np.clip(root / 2, 10, 100)),
        }

    def on_top(self, response: Response, start: Floats, fewest_rounds: int = 0) -> Trees:
        """Return trees for what `start` missed. Their weak splits open the way to interactions."""
        return self._grow(response, start, rate=0.25, smallest_gain=0.0, fewest_rounds=fewest_rounds)[0]

    def regions(self, response: Response, rival: Floats, rival_freedom: float) -> tuple[Trees, Floats] | None:
        """Return trees of clear splits alone and their margin, if they beat a rival fitted to all rows."""
        optimism = (
            rival_freedom * len(self.held) / len(rival) * response.dispersion(*response.residuals(rival))
        )
        to_beat = response.take(self.held).deviance(rival[self.held]) + optimism
        noise_gain = 2 * np.log(10 * self.dataset.num_feature())  # about the best split of pure noise
        constant = np.full_like(rival, response.constant_margin)
        trees, margin, deviance = self._grow(response, constant, 0.4, noise_gain, to_beat)
        return (trees, margin) if deviance < to_beat else None

    def _grow(
        self,
        response: Response,
        start: Floats,
        rate: float,
        smallest_gain: float,
        to_beat: float = np.inf,
        fewest_rounds: int = 0,
    ) -> tuple[Trees, Floats, float]:
        """Boost until the validation rows stop gaining, or until `to_beat` is out of reach.

        Some trees past the best are kept unless they clearly do harm, so that the interval's
        allowance sees effects too weak to be confirmed.
        """
        residual, curvature = response.residuals(start)
        scale, validation = response.dispersion(residual, curvature), response.take(self.held)
        own = {
            "learning_rate": rate,
            "lambda_l2": 5 * curvature.mean(),
            "min_gain_to_split": smallest_gain * scale,
        }
        booster = import_lightgbm().Booster(self.parameters | own, self.dataset)
        history: list[float] = []
        margins: list[Floats] = []

        def gradients(trees: Floats, _: object) -> tuple[Floats, Floats]:
            margins.append(trees.astype(np.float32))
            margin = start + margins[-1]
            history.append(validation.deviance(margin[self.held]))
            residual, curvature = response.residuals(margin)
            return -residual * self.training, curvature * self.training

        best, kept = 0, 0
        for done in range(_MOST_ROUNDS):
            exhausted = booster.update(fobj=gradients)
            if history[done] < history[best] - 0.25 * scale:
                best = done
            extra = min(best, _MOST_EXTRA_ROUNDS)
            is_harmless = history[done] < history[best] + (_CLEAR_HARM + extra) * scale
            if done <= fewest_rounds or (done <= best + 1 + extra and is_harmless):
                kept = done
                del margins[:-1]
            out_of_reach = done >= 4 and history[-1] - 3 * (history[-4] - history[-1]) > to_beat
            if exhausted or out_of_reach or done >= max(best + _SMALLEST_PATIENCE + extra, fewest_rounds):
                break
        booster.free_dataset()
        return Trees(booster, kept), margins[0], history[best]
