"""Each mutable column's Shapley part of the rise in risk.

The rise is E[(L − 1) μ(W, Z)]. A row's μ is reached from another row's W by swapping in its own
values one column at a time, in random order, with its own Z throughout. The starting point adds
nothing, because E[L | Z] = 1. So the steps, averaged under L − 1, add up to the rise.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stability.arrays import Floats, Ints
from stability.inputs.table import Table
from stability.nuisance.encoder import Encoder
from stability.nuisance.regression import fit_regression
from stability.worst_case.explain.case import Case

MOST_COLUMNS = 30
_LEARNING_ROWS = 8_000
_STEPS = 24_000
_MOST_WALKS = 3_000


def shapley_parts(case: Case, chosen: Sequence[int]) -> Floats:
    """Return the parts of some mutable columns, under a regression of the curve's μ on those and Z."""
    excess = (case.weight * (case.ratio - 1))[case.measuring]
    if not chosen or not excess.min() < 0 < excess.max():
        return np.zeros(len(chosen))
    # The curve's own learners will not do: they may read the prediction, which no swap would update.
    mutable = Table(tuple(case.columns.mutable.columns[at] for at in chosen), len(case.loss))
    learning = case.choosing[:_LEARNING_ROWS]
    encoder = Encoder.fit(mutable.take(learning))
    regression = fit_regression(
        encoder.encode(mutable.take(learning)) + case.immutable.take(learning),
        case.conditional_loss[learning],
        weight=case.weight[learning],
        groups=case.groups_of(learning),
        seed=case.seed,
    )

    # Rows that gain weight and rows that lose it share their donors and orders, so those errors cancel.
    rng, walks = np.random.default_rng(case.seed), min(_STEPS // (len(chosen) + 1), _MOST_WALKS)
    donors = _draw(case.weight, walks, rng)
    turn = rng.permuted(np.tile(np.arange(len(chosen)), (walks, 1)), axis=1).T
    is_swapped = turn[:, None, :] < np.arange(len(chosen) + 1)[:, None]
    parts = np.zeros(len(chosen))
    for sign in (1, -1):
        rows = case.measuring[_draw((sign * excess).clip(0), walks, rng)]
        columns = tuple(
            replace(column, values=column.values[np.where(swapped, rows, donors).ravel()])
            for column, swapped in zip(mutable.columns, is_swapped, strict=True)
        )
        repeated = np.tile(rows, len(chosen) + 1)
        path = regression.predict(
            encoder.encode(Table(columns, len(repeated))) + case.immutable.take(repeated)
        )
        steps = np.diff(path.reshape(-1, walks), axis=0)
        parts += sign * np.take_along_axis(steps, turn, axis=0).mean(axis=1)
    return parts * np.abs(excess).sum() / 2 / case.weight[case.measuring].sum()  # type: ignore[no-any-return]


def _draw(weight: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Return rows in proportion to their weight, as evenly as can be, in random order."""
    reached = weight.cumsum()
    return rng.permutation(reached.searchsorted((np.arange(count) + 0.5) / count * reached[-1]))
