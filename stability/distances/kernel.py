"""Maximum mean discrepancy with a Gaussian kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.special import ndtri
from scipy.stats import qmc

from stability.arrays import Floats, Ints
from stability.checks import check_choice, check_count, check_number
from stability.distances.geometry import UNIT_NAMES, Geometry, Units
from stability.distances.permutation import Splits, p_value
from stability.distances.result import Distance, Measurement
from stability.distances.samples import PERMUTATIONS, Samples, read_samples
from stability.errors import InputError, warn

AUTO_EXACT_ROWS = 2_000
MAX_EXACT_ROWS = 40_000
FREQUENCIES = 512
MAX_FREQUENCIES = 16_384
BANDWIDTH_ROWS = 500
BLOCK_ROWS = 256


def mmd(
    X: Any,
    X_target: Any,
    *,
    bandwidth: float | None = None,
    standardize: bool | None = None,
    method: str = "auto",
    frequencies: int = FREQUENCIES,
    columns: Sequence[Any] | None = None,
    transform: Any = None,
    permutations: int = PERMUTATIONS,
    random_state: int = 0,
) -> Distance:
    """Return the maximum mean discrepancy for the kernel exp(−‖x − x′‖² / 2σ²), from 0 to √2.

    The estimate is the root of the unbiased estimate of MMD², floored at 0. That square is in
    ``details["squared"]``. Neither method holds an n × n matrix.

    Parameters
    ----------
    X, X_target : frame or array
        Source and target rows, with the same columns.
    bandwidth : float, optional
        σ. By default, the median distance between distinct pooled rows, over √2.
    standardize : bool, optional
        Whether each number is scaled on the pooled rows. By default it is, unless `bandwidth` is
        given, which is then in the columns' own units.
    method : {"auto", "exact", "features"}
        "exact" takes quadratic time and at most 40,000 rows in all. "features" approximates the
        kernel with random Fourier features in linear time. "auto" is exact up to 2,000 rows in all.
    frequencies : int
        Frequencies for "features". Each gives a sine and a cosine.
    columns, transform, permutations, random_state
        As in `total_variation`.

    Returns
    -------
    Distance
    """
    check_count("frequencies", frequencies, 1, MAX_FREQUENCIES)
    samples = read_samples(X, X_target, columns, transform, permutations, random_state)
    kernel = GaussianKernel(samples, bandwidth, standardize)
    splits = Splits.draw(samples.is_target, permutations, samples.rng)
    exact = is_exact(method, samples.n_rows)
    squared = kernel.exact_squares(splits)[0] if exact else kernel.feature_squares(splits, frequencies)
    measured = Measurement(
        float(np.sqrt(max(0.0, squared[0]))),
        p_value(squared[0], squared[1:]),
        "exact" if exact else f"approximation by {2 * frequencies:,} random Fourier features",
        details={
            "squared": float(squared[0]),
            "bandwidth": kernel.bandwidth,
            "units": UNIT_NAMES[kernel.units],
        },
    )
    return samples.distance("Maximum mean discrepancy", measured, warn(samples.doubts))


def is_exact(method: str, n_rows: int) -> bool:
    check_choice("method", method, ["auto", "exact", "features"])
    if method == "exact" and n_rows > MAX_EXACT_ROWS:
        raise InputError(
            f"The exact MMD takes at most {MAX_EXACT_ROWS:,} rows in all, and here are {n_rows:,}. "
            'Use method="features".'
        )
    return method == "exact" or (method == "auto" and n_rows <= AUTO_EXACT_ROWS)


class GaussianKernel:
    """A kernel on the pooled rows, chosen without regard to which sample a row is from."""

    def __init__(self, samples: Samples, bandwidth: float | None, standardize: bool | None) -> None:
        if bandwidth is not None:
            check_number("bandwidth", bandwidth, 0, strict=True)
        scaled = bandwidth is None if standardize is None else standardize
        self.units: Units = "pooled" if scaled else "own"
        self.geometry = Geometry.of(samples, self.units)
        self.rng = samples.rng
        some = self.geometry.points(
            self.rng.choice(samples.n_rows, min(samples.n_rows, BANDWIDTH_ROWS), False)
        )
        self.centre = some.mean(axis=0)
        if bandwidth is None:
            lengths = pdist(some)
            bandwidth = np.median(lengths[lengths > 0]) / np.sqrt(2) if lengths.any() else 1.0
        self.bandwidth = float(bandwidth)

    def between(self, points: Floats, others: Floats) -> Floats:
        return np.exp(cdist(points, others, "sqeuclidean") / (-2 * self.bandwidth**2))

    def exact_squares(self, splits: Splits) -> tuple[Floats, Floats]:
        """Return the unbiased and the plug-in MMD² for each split."""
        member = splits.membership()
        points = self.geometry.points(np.arange(member.shape[1]))
        within, row_sums = np.zeros(len(member)), np.empty(len(points))
        for start in range(0, len(points), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            block = self.between(points[rows], points)
            within += ((member @ block.T) * member[:, rows]).sum(axis=1)
            row_sums[rows] = block.sum(axis=1)
        across = member @ row_sums - within
        rest = row_sums.sum() - within - 2 * across
        n, m = splits.n_smaller, splits.n_larger
        plug_in = within / n**2 + rest / m**2 - 2 * across / (n * m)
        return _unbiased(plug_in, within / n**2, rest / m**2, splits), plug_in

    def feature_squares(self, splits: Splits, frequencies: int) -> Floats:
        """Return the unbiased MMD² for each split, under a random kernel whose mean is this one."""
        # Scrambled Sobol points cover the spectrum more evenly than independent draws.
        engine = qmc.Sobol(self.geometry.width, seed=self.rng)
        uniform = engine.random_base2((frequencies - 1).bit_length())[:frequencies]
        waves = (ndtri(uniform.clip(1e-9, 1 - 1e-9)).T / self.bandwidth).astype(np.float32)

        def features(rows: Ints) -> Floats:
            phase = (self.geometry.points(rows) - self.centre).astype(np.float32) @ waves
            return np.hstack([np.cos(phase), np.sin(phase)])

        smaller, larger = splits.means(features, 2 * frequencies)
        plug_in, within, rest = (
            (v**2).sum(axis=1) / frequencies for v in (smaller - larger, smaller, larger)
        )
        return _unbiased(plug_in, within, rest, splits)


def _unbiased(plug_in: Floats, within_smaller: Floats, within_larger: Floats, splits: Splits) -> Floats:
    """Take each row's similarity with itself, which is 1, out of the mean kernel within each sample."""
    return (
        plug_in - (1 - within_smaller) / (splits.n_smaller - 1) - (1 - within_larger) / (splits.n_larger - 1)
    )
