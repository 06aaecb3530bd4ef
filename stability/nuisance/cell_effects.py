"""Shrunk cell means, for columns with many categories and for categories that interact."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import erfcx

from stability.arrays import Floats, Ints
from stability.nuisance.cells import Cells
from stability.nuisance.encoder import MOST_INDICATORS
from stability.nuisance.features import Features
from stability.nuisance.link import Response

_MOST_SINGLE_COLUMNS = 24
_MOST_PAIRED_COLUMNS = 6
_FEWEST_ROWS_A_JOINT_CELL = 6
_SHARE = 0.55


@dataclass(frozen=True)
class CellEffect:
    cells: Cells
    effects: Floats

    def margin(self, features: Features) -> Floats:
        return self.effects[self.cells.of(features)]


def _candidates(counts: tuple[int, ...]) -> list[tuple[int, ...]]:
    # A count includes the code for unseen values. Products already cover pairs of binary columns.
    widest_first = sorted(range(len(counts)), key=lambda column: -counts[column])
    paired = [column for column in widest_first if counts[column] <= MOST_INDICATORS + 1]
    paired = paired[:_MOST_PAIRED_COLUMNS]
    singles = [(column,) for column in widest_first if counts[column] > 12][:_MOST_SINGLE_COLUMNS]
    pairs = [pair for pair in combinations(paired, 2) if counts[pair[0]] > 3]
    return [*singles, *pairs, *([tuple(paired)] if len(paired) > 2 else [])]


def fit_cell_effects(
    features: Features, response: Response, margin: Floats
) -> tuple[list[CellEffect], Floats]:
    """Return a random effect for each set of columns that may have one, and the new margin."""
    found = []
    for columns in _candidates(features.code_counts):
        residual, curvature = response.residuals(margin)
        cells = Cells.fit(features, columns)
        if len(columns) > 1 and len(cells) * _FEWEST_ROWS_A_JOINT_CELL > len(features):
            continue
        cell, size = cells.of(features), len(cells) + 1
        total, information = np.bincount(cell, residual, size), np.bincount(cell, curvature, size) + 1e-12
        unit_cell, unit_residual = _by_unit(cell, residual, response.groups, size)
        noise, repeated = (
            np.bincount(unit_cell, np.square(unit_residual), size),
            np.bincount(unit_cell, None, size) > 1,
        )
        if not repeated.any():
            continue
        # The columns' own indicators have already taken up part of the noise between these cells.
        counts = [features.code_counts[column] for column in columns]
        taken_up = min(0.7 * sum(count - 2 for count in counts if count <= MOST_INDICATORS + 1) / size, 0.5)
        excess = ((np.square(total) - (1 - taken_up) * noise) / information)[repeated].sum()
        scale = max(noise.sum() / information.sum(), 1e-8)
        signal = _positive_mean(excess / scale, np.sqrt(2 * repeated.sum()))
        # Half as if all cells differ alike, and half as if rare cells differ more, as they often do.
        odds = _SHARE * signal * (information / information[repeated].sum() + 1 / repeated.sum())
        effects = (total / information * odds / (1 + odds)).clip(-2, 2).astype(np.float32)
        found.append(CellEffect(cells, effects))
        margin = margin + effects[cell]
    return found, margin


def _by_unit(cell: Ints, residual: Floats, groups: Ints | None, size: int) -> tuple[Ints, Floats]:
    """Sum the residuals of each group within each cell, since they are not independent."""
    if groups is None:
        return cell, residual
    keys, unit = np.unique(groups.astype(np.int64) * size + cell, return_inverse=True)
    return keys % size, np.bincount(unit, residual).astype(float)


def _positive_mean(estimate: float, std_error: float) -> float:
    """Return the posterior mean of a quantity that cannot be negative, under a flat prior."""
    return float(estimate + std_error * np.sqrt(2 / np.pi) / erfcx(-estimate / std_error / np.sqrt(2)))
