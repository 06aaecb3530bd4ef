"""Total variation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from stability.arrays import Floats, Ints
from stability.checks import check_choice
from stability.distances.cells import distinct_rows
from stability.distances.classifier import classifier_gap
from stability.distances.permutation import p_value
from stability.distances.result import Distance, Measurement
from stability.distances.samples import PERMUTATIONS, Samples, read_samples
from stability.errors import InputError, warn

ROWS_PER_CELL = 25
ALWAYS_FEW_CELLS = 8
MAX_CELLS = 100_000
NOISY = 0.25


def total_variation(
    X: Any,
    X_target: Any,
    *,
    method: str = "auto",
    classifier: Any = None,
    columns: Sequence[Any] | None = None,
    transform: Any = None,
    permutations: int = PERMUTATIONS,
    random_state: int = 0,
) -> Distance:
    """Estimate the largest gap in the probability of any event, from 0 to 1.

    Parameters
    ----------
    X, X_target : frame or array
        Source and target rows, with the same columns.
    method : {"auto", "count", "classifier"}
        "count" compares the share of each distinct row, and is biased up by about `no_shift`.
        "classifier" gives a lower bound. "auto" counts where there are at most 8 distinct rows, or
        the smaller sample has 25 rows for each.
    classifier : estimator, optional
        Replaces the default domain classifier.
    columns : list, optional
        The columns to compare, after `transform`. By default all.
    transform : callable or fitted transformer, optional
        Applied to each frame first. For a valid p-value it must not have been fitted on these rows.
    permutations : int
        Draws behind the p-value, which is never below 1 / (1 + permutations).
    random_state : int
        Seed of every random step.

    Returns
    -------
    Distance

    Examples
    --------
    >>> source, target = np.repeat([[0], [1]], [80, 20], axis=0), np.repeat([[0], [1]], [20, 80], axis=0)
    >>> round(total_variation(source, target).estimate, 6)
    0.6
    """
    samples = read_samples(X, X_target, columns, transform, permutations, random_state)
    measured = measure_variation(samples, method, classifier)
    return samples.distance("Total variation", measured, warn(samples.doubts))


def measure_variation(samples: Samples, method: str, classifier: Any) -> Measurement:
    check_choice("method", method, ["auto", "count", "classifier"])
    few = max(ALWAYS_FEW_CELLS, min(samples.n_source, samples.n_target) // ROWS_PER_CELL)
    most = MAX_CELLS if method == "count" else min(few, MAX_CELLS)
    cell = None if method == "classifier" else distinct_rows(samples.table, most)
    if cell is None and method == "count":
        raise InputError(
            f"Counting takes at most {MAX_CELLS:,} distinct rows, and these samples have more. "
            'Use method="classifier", or coarsen the columns with transform=.'
        )
    if cell is None:
        return classifier_gap(samples, classifier)
    estimate, permuted = counted_variation(cell, samples)
    no_shift, n_cells = float(permuted.mean()), int(cell.max()) + 1
    if no_shift > NOISY:
        samples.doubts.append(
            f"With {n_cells:,} distinct rows and samples this small, counting gives a total variation "
            f"of {no_shift:.2f} even with no shift."
        )
    return Measurement(
        estimate, p_value(estimate, permuted), "count", no_shift=no_shift, details={"cells": n_cells}
    )


def counted_variation(cell: Ints, samples: Samples) -> tuple[float, Floats]:
    """Return the total variation between the cells' shares, as observed and under each permutation."""
    pooled = np.bincount(cell)

    def variation(target: Ints) -> float:
        return float(np.abs(target / samples.n_target - (pooled - target) / samples.n_source).sum() / 2)

    draws = (
        samples.rng.multivariate_hypergeometric(pooled, samples.n_target) for _ in range(samples.permutations)
    )
    observed = np.bincount(cell[samples.n_source :], minlength=len(pooled))
    return min(1.0, variation(observed)), np.array([variation(draw) for draw in draws])
