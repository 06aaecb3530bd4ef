"""How much of a prediction's fine detail is a function of W and Z, and not of the model's other inputs.

Noisy losses cannot teach a learner that detail, and the gap does not show that it was missed. The
prediction has no noise, so trees learn a part of it, and that part tells how much there is.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stability.arrays import Floats, Ints
from stability.inputs.table import Table
from stability.nuisance.boosting import FIXED_PARAMETERS, Trees, import_lightgbm
from stability.nuisance.cells import Cells
from stability.nuisance.encoder import Encoder
from stability.nuisance.features import Features
from stability.nuisance.folds import assign_folds
from stability.nuisance.regression import fit_regression

_FEWEST_ROWS = 100
_ROWS_A_LEARNABLE_CELL = 20
_NEXT_TO_NOTHING = 0.02
_TOO_LITTLE_TO_SEE = 0.002
_ROUNDS = 20
# Random cuts and small leaves find the most of a rough or a smooth function that has no noise.
_TREES = {
    "objective": "l2",
    "extra_trees": True,
    "num_leaves": 63,
    "min_data_in_leaf": 5,
    "learning_rate": 0.3,
    "max_delta_step": 0,
    "max_bin": 63,
    "bin_construct_sample_cnt": 1000,
}


@dataclass(frozen=True)
class Detail:
    settled: float = 0.0
    """A generous share, from 0 to 1, of what a smooth fit leaves that is a function of W and Z."""
    is_smooth: bool = True
    moved: tuple[float, float] = (1.0, 1.0)
    """W's part in the variance of the smooth fit, and of the detail."""
    can_lie_in_z: bool = False
    """Whether Z has too many values for the prediction's law to be counted at each."""


def measure_detail(w: Table, z: Table, prediction: Floats, groups: Ints | None, seed: int) -> Detail:
    mutable, immutable = (Encoder.fit(table).encode(table) for table in (w, z))
    features = mutable + immutable
    is_held = assign_folds(len(features), 4, groups, seed) == 0
    is_too_few = len(features) < _FEWEST_ROWS or is_held.all()
    if is_too_few or not np.ptp(prediction[is_held]) or _has_large_cells(features):
        return Detail()
    train, rows = np.flatnonzero(~is_held), np.flatnonzero(is_held)
    smooth = fit_regression(features, prediction, train, groups=groups, seed=seed, trees=False)
    detail = (prediction - smooth.predict(features)) / prediction.std()
    trees, held = _grow(features.take(train), detail[train]), features.take(rows)

    unexplained = float(np.mean(np.square(detail[rows])))
    found = (_share_explained(detail[rows], trees.margin(held)) + _TOO_LITTLE_TO_SEE) * _whole_over_found(
        w + z
    )
    # Past a half, the likeliest reading is that W and Z hold every input.
    settled = min(max(found * (1 + 2 * found), 1 - unexplained / _NEXT_TO_NOTHING), 1.0)
    moved = (1.0, 1.0)
    if w.columns and z.columns:
        swapped = mutable.take(np.random.default_rng(seed).permutation(rows)) + immutable.take(rows)
        moved = _share_moved(smooth.predict, held, swapped), _share_moved(trees.margin, held, swapped)
    return Detail(settled, unexplained < _NEXT_TO_NOTHING, moved, not _has_large_cells(immutable))


def _whole_over_found(table: Table) -> float:
    """Return how many times the part that trees find the whole may be. It grows as the rows thin out."""
    # A column of under 16 values counts as a part of one, and a flag as a quarter.
    columns = sum(min(np.log2(len(np.unique(column.values))) / 4, 1) for column in table.columns)
    return float((1 + columns**2 / 4) * (5_000 / table.n_rows) ** 0.3)


def _has_large_cells(features: Features) -> bool:
    return features.is_discrete and len(Cells.fit(features)) * _ROWS_A_LEARNABLE_CELL <= len(features)


def _grow(features: Features, detail: Floats) -> Trees:
    lightgbm = import_lightgbm()
    booster = lightgbm.train(FIXED_PARAMETERS | _TREES, lightgbm.Dataset(features.numbers, detail), _ROUNDS)
    return Trees(booster, _ROUNDS)


def _share_explained(detail: Floats, guess: Floats) -> float:
    """Return it for the best multiple of the guess, so that overfitting cannot hide what was found."""
    guess = guess.astype(float) - guess.mean()
    return float(max(detail @ guess, 0) ** 2 / ((detail @ detail) * (guess @ guess) + 1e-30))


def _share_moved(function: Callable[[Features], Floats], rows: Features, with_other_w: Features) -> float:
    """Return the share of a function's variance in which W has a part."""
    values = function(rows)
    return float(np.mean(np.square(values - function(with_other_w))) / (2 * values.var() + 1e-30))
