"""How much of a prediction's fine detail is a function of W and Z, and not of the model's other inputs.

Noisy losses cannot teach a learner that detail, and the gap does not show that it was missed. The
prediction has no noise, so trees learn a part of it, and that part tells how much there is.
"""

from __future__ import annotations

from typing import Any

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
_LEAST_PART_OF_MUTABLE = 0.25
_MOST_ROUNDS = 30
_PATIENCE = 3
_TREES = {"objective": "l2", "max_delta_step": 0, "learning_rate": 0.3, "min_data_in_leaf": 10, "max_bin": 63}


def share_of_detail(
    w: Table,
    z: Table,
    prediction: Floats,
    groups: Ints | None,
    seed: int,
    *,
    is_settled: bool,
) -> float:
    """Return a generous share, from 0 to 1, of the detail that a shift in W could use.

    `is_settled` says that the prediction is known to depend on W and Z alone. With no columns in `w`
    it is the label that moves, which can use all that Z settles.
    """
    mutable, immutable = (Encoder.fit(table).encode(table) for table in (w, z))
    features = mutable + immutable
    is_held = assign_folds(len(features), 4, groups, seed) == 0
    if (
        len(features) < _FEWEST_ROWS
        or is_held.all()
        or not np.ptp(prediction[is_held])
        or _has_large_cells(features)
    ):
        return 0.0
    train, held = np.flatnonzero(~is_held), features.take(np.flatnonzero(is_held))
    smooth = fit_regression(features, prediction, train, groups=groups, seed=seed, trees=False)
    detail = (prediction - smooth.predict(features)) / prediction.std()
    trees, left = _grow(features.take(train), detail[train], held, detail[is_held])

    unexplained = float(np.mean(np.square(detail[is_held])))
    found = (1 - left / (unexplained + 1e-30) + _TOO_LITTLE_TO_SEE) * _whole_over_found(w + z)
    # Past a half, the likeliest reading is that W and Z hold every input.
    share = min(max(is_settled, found * (1 + 2 * found), 1 - unexplained / _NEXT_TO_NOTHING), 1.0)
    if not (len(mutable.dense) and len(immutable.dense)):
        return share
    rows = np.flatnonzero(is_held)
    swapped = mutable.take(np.random.default_rng(seed).permutation(rows)) + immutable.take(rows)
    moved = max(_share_moved(part(held), part(swapped)) for part in (smooth.predict, trees.margin))
    # A rise goes as a spread does, and not as a variance.
    return share * float(np.clip(1.25 * moved**0.5, _LEAST_PART_OF_MUTABLE, 1))


def _whole_over_found(table: Table) -> float:
    """Return how many times the part that trees find the whole may be. It grows as the rows thin out."""
    # A column of under 16 values counts as a part of one, and a flag as a quarter.
    columns = sum(min(np.log2(len(np.unique(column.values))) / 4, 1) for column in table.columns)
    return float((1 + columns**2 / 4) * (5_000 / table.n_rows) ** 0.3)


def _has_large_cells(features: Features) -> bool:
    return features.is_discrete and len(Cells.fit(features)) * _ROWS_A_LEARNABLE_CELL <= len(features)


def _grow(features: Features, detail: Floats, held: Features, held_detail: Floats) -> tuple[Trees, float]:
    """Return trees for the detail, and the mean square that they leave on the held rows."""
    lightgbm, left = import_lightgbm(), float(np.mean(np.square(held_detail)))
    parameters: dict[str, Any] = FIXED_PARAMETERS | _TREES | {"bin_construct_sample_cnt": 1000}
    booster = lightgbm.train(
        parameters,
        lightgbm.Dataset(features.numbers, detail),
        _MOST_ROUNDS,
        [lightgbm.Dataset(held.numbers, held_detail)],
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
    )
    return Trees(booster, booster.best_iteration), min(booster.best_score["valid_0"]["l2"], left)


def _share_moved(values: Floats, with_other_mutable: Floats) -> float:
    """Return the share of a function's variance in which W has a part."""
    return float(np.mean(np.square(values - with_other_mutable)) / (2 * values.var() + 1e-30))
