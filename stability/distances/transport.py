"""Wasserstein distances."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from stability.arrays import Floats, Ints
from stability.checks import check_choice, check_number
from stability.distances.cells import cut_numbers, distinct_rows
from stability.distances.geometry import UNIT_NAMES, Geometry, Units, in_blocks
from stability.distances.permutation import Splits, p_value
from stability.distances.result import Distance, Measurement
from stability.distances.samples import PERMUTATIONS, Samples, read_samples
from stability.errors import InputError, SolverError, import_extra, warn

AUTO_EXACT_PAIRS = 4_000_000
MAX_EXACT_PAIRS = 25_000_000
BATCH_ROWS = 1_000
BATCHES = 4
DIRECTIONS = 48
SLICE_THRESHOLDS = 31
MAX_ORDER = 16  # Higher powers are lost to rounding.
PRECISE_COST = 1e-8
OPTIMAL = 1  # POT's result code


def wasserstein(
    X: Any,
    X_target: Any,
    *,
    p: float = 1,
    standardize: bool | None = None,
    method: str = "auto",
    columns: Sequence[Any] | None = None,
    transform: Any = None,
    permutations: int = PERMUTATIONS,
    random_state: int = 0,
) -> Distance:
    """Return the Wasserstein distance of order p between the samples, for Euclidean cost.

    With several columns it is far from zero even with no shift, so read it beside `no_shift`. The
    p-value comes from a permutation test of W₁ along random directions, which uses every row. This
    needs the "transport" extra.

    Parameters
    ----------
    X, X_target : frame or array
        Source and target rows, with the same columns.
    p : float
        The order, from 1 to 16.
    standardize : bool, optional
        Whether each number is in standard deviations of the source. By default it is, unless there
        is only one column, which keeps its own units.
    method : {"auto", "exact", "minibatch"}
        "exact" takes any number of rows of one complete number, and otherwise at most 25,000,000 pairs
        of distinct rows. "minibatch" averages exact solutions for 1,000 rows a side, and is biased
        up. "auto" is exact up to 4,000,000 pairs.
    columns, transform, permutations, random_state
        As in `total_variation`.

    Returns
    -------
    Distance
    """
    check_number("p", p, 1, MAX_ORDER)
    samples = read_samples(X, X_target, columns, transform, permutations, random_state)
    transport = Transport.plan(samples, p, standardize, method)
    estimate, no_shift = transport.between(np.arange(samples.n_rows)), transport.with_no_shift()
    sliced = _sliced_distances(samples, standardize is not False)
    measured = Measurement(
        estimate,
        p_value(sliced[0], sliced[1:]),
        transport.method,
        no_shift=no_shift,
        details={"p": p, "units": UNIT_NAMES[transport.units]},
    )
    return samples.distance(f"Wasserstein distance of order {p:g}", measured, warn(samples.doubts))


@dataclass(frozen=True)
class Transport:
    """A way to compute W_p between any split of the pooled rows."""

    samples: Samples
    geometry: Geometry
    units: Units
    order: float
    exact: bool
    cell: Ints | None
    """Equal rows share a cell. None where cells are too many to help."""

    @classmethod
    def plan(cls, samples: Samples, order: float, standardize: bool | None, method: str) -> Transport:
        check_choice("method", method, ["auto", "exact", "minibatch"])
        scaled = len(samples.table.columns) > 1 if standardize is None else standardize
        units: Units = "source" if scaled else "own"
        geometry = Geometry.of(samples, units)
        limit = MAX_EXACT_PAIRS if method == "exact" else AUTO_EXACT_PAIRS
        cell = distinct_rows(samples.table, np.sqrt(limit))
        affordable = geometry.width == 1 or cell is not None or samples.n_source * samples.n_target <= limit
        if method == "exact" and not affordable:
            raise InputError(
                f"Exact transport takes at most {limit:,} pairs of distinct rows, such as 5,000 against "
                f'5,000. Here are {samples.n_source:,} against {samples.n_target:,}. Use method="minibatch".'
            )
        return cls(samples, geometry, units, order, affordable and method != "minibatch", cell)

    @property
    def method(self) -> str:
        if self.exact:
            return "exact"
        return f"approximation by {BATCHES} minibatches of up to {BATCH_ROWS:,} rows a side, biased up"

    def between(self, rows: Ints) -> float:
        """Return W_p between the first `n_source` of these rows and the rest."""
        sides = rows[: self.samples.n_source], rows[self.samples.n_source :]
        if self.exact:
            return self._solve(*sides)
        rng = self.samples.rng
        batches = [
            [rng.choice(s, min(len(s), BATCH_ROWS), replace=False) for s in sides] for _ in range(BATCHES)
        ]
        return float(np.mean([self._solve(*batch) for batch in batches]))

    def with_no_shift(self) -> float:
        """Return the mean W_p between random splits of the rows."""
        samples, found = self.samples, []
        is_cheap = samples.n_source * samples.n_target <= 10**4
        for _ in range(16 if is_cheap else 3 if self.exact else 1):
            found.append(self.between(samples.rng.permutation(samples.n_rows)))
            # In many dimensions the splits hardly differ, and each costs as much as the estimate.
            if not is_cheap and len(found) > 1 and math.isclose(*found[:2], rel_tol=0.01):
                break
        return float(np.mean(found))

    def _atoms(self, rows: Ints) -> tuple[Floats, Floats]:
        if self.cell is None:
            return self.geometry.points(rows), np.full(len(rows), 1 / len(rows))
        _, first, counts = np.unique(self.cell[rows], return_index=True, return_counts=True)
        return self.geometry.points(rows[first]), counts / len(rows)

    def _solve(self, source_rows: Ints, target_rows: Ints) -> float:
        ot = import_extra("ot", "transport")
        (source, source_mass), (target, target_mass) = self._atoms(source_rows), self._atoms(target_rows)
        if self.geometry.width == 1:
            span = float(np.ptp(np.vstack([source, target]))) or 1.0
            ends = source[:, 0] / span, target[:, 0] / span
            return span * float(ot.wasserstein_1d(*ends, source_mass, target_mass, p=self.order)) ** (
                1 / self.order
            )
        lengths = cdist(source, target)
        longest = float(lengths.max()) or 1.0
        while True:
            costs = np.minimum(lengths, longest)
            costs /= longest
            costs **= self.order
            # POT's default cap on iterations stops early on large problems, at too high a value.
            cost, log = ot.emd2(source_mass, target_mass, costs, numItermax=10**9, log=True)
            if log["result_code"] != OPTIMAL:
                raise SolverError(f"Optimal transport was not solved: {log['warning']}")
            # An outlier's costs can drown the others in rounding. A route carries a mass of at least
            # 1/nm or none, so routes dearer than this can be capped with no effect on the optimum.
            dearest = 2 * cost * len(source_rows) * len(target_rows)
            if not 0 < cost < PRECISE_COST or dearest > 0.5:
                return longest * max(0.0, float(cost)) ** (1 / self.order)
            longest *= dearest ** (1 / self.order)


def _sliced_distances(samples: Samples, standardize: bool) -> Floats:
    """Return the sum of squared W₁ between binned projections, as observed and under each permutation."""
    # The source's own scale would differ from split to split, so the test uses the pooled scale.
    geometry = Geometry.of(samples, "pooled" if standardize else "own")
    directions = samples.rng.standard_normal((geometry.width, DIRECTIONS if geometry.width > 1 else 1))
    directions /= np.linalg.norm(directions, axis=0)
    projections = in_blocks(lambda rows: geometry.points(rows) @ directions, np.arange(samples.n_rows))
    projections /= np.ptp(projections) or 1.0
    splits = Splits.draw(samples.is_target, samples.permutations, samples.rng)
    total = np.zeros(samples.permutations + 1)
    for projection in projections.T:
        cell = cut_numbers(projection, SLICE_THRESHOLDS).codes
        centres = np.bincount(cell, projection) / np.bincount(cell)
        below = splits.share_gaps(cell, len(centres)).cumsum(axis=1)[:, :-1]
        total += (np.abs(below) @ np.diff(centres)) ** 2
    return np.sqrt(total)
