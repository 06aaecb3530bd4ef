"""The discrepancy of linear models under squared loss: a gap between second moments."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from stability.arrays import Floats, Ints
from stability.distances.geometry import Geometry
from stability.distances.permutation import Splits, permutation_test
from stability.distances.result import Measurement
from stability.distances.samples import Samples
from stability.errors import InputError

MAX_MOMENT_COORDINATES = 256


def moment_gaps(geometry: Geometry, splits: Splits, *, intercept: bool) -> Floats:
    """Return the spectral norm of the gap between the second-moment matrices, for each split."""
    if geometry.width > MAX_MOMENT_COORDINATES:
        raise InputError(
            f"The closed form takes at most {MAX_MOMENT_COORDINATES} coordinates, and the columns make "
            f"{geometry.width:,}. Pick fewer with columns=, reduce them with transform=, or use mmd."
        )
    width = geometry.width + intercept
    below, beside = np.tril_indices(width)

    def products(rows: Ints) -> Floats:
        points = geometry.with_intercept(rows) if intercept else geometry.points(rows)
        return points[:, below] * points[:, beside]

    smaller, larger = splits.means(products, len(below))
    gaps = np.zeros((len(smaller), width, width))
    gaps[:, below, beside] = smaller - larger
    return np.abs(np.linalg.eigvalsh(gaps, UPLO="L")).max(axis=1)


def measure_moments(samples: Samples, radius: float, standardize: bool, intercept: bool) -> Measurement:
    geometry = Geometry.of(samples, "pooled" if standardize else "own")
    measured = permutation_test(
        lambda splits: moment_gaps(geometry, splits, intercept=intercept),
        samples,
        "closed form for linear models with squared loss",
    )
    details = {"hypotheses": "linear", "radius": radius, "standardize": standardize, "intercept": intercept}
    return replace(measured.times(4 * radius**2), details=details)
