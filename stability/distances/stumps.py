"""Exact suprema over decision stumps on a grid."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from stability.arrays import Floats, Ints
from stability.checks import check_count
from stability.distances.cells import cut
from stability.distances.permutation import Splits, permutation_test
from stability.distances.result import Measurement
from stability.distances.samples import Samples
from stability.errors import InputError

THRESHOLDS = 15
MAX_THRESHOLDS = 255
MAX_PAIRED_STUMPS = 2_000
MAX_PAIRED_WORK = 10**10


@dataclass(frozen=True)
class Stumps:
    """The stumps on one column. The class also holds the complement of each."""

    cell: Ints
    """The cell of each row."""
    signs: Floats
    """Each stump's answer, as ±1, of shape (stumps, cells). One stump is constant."""


def grow_stumps(samples: Samples, thresholds: int) -> list[Stumps]:
    """Return "is at most t" and "is missing" for each number, and "is this level" for each category."""
    check_count("thresholds", thresholds, 1, MAX_THRESHOLDS)
    grown = []
    for column in samples.table.columns:
        cells = cut(column, thresholds)
        own = np.eye(cells.count)
        answers = np.tri(cells.count) if cells.ordered else np.vstack([own[:-1], np.ones(cells.count)])
        grown.append(Stumps(cells.codes, 2 * answers - 1))
    return grown


def single_gaps(stumps: list[Stumps], splits: Splits) -> Floats:
    """Return the largest |P(h = 1) − Q(h = 1)| for each split."""
    gaps = [np.abs(splits.share_gaps(s.cell, s.signs.shape[1]) @ s.signs.T).max(axis=1) for s in stumps]
    return np.max(gaps, axis=0) / 2


def disagreement_gaps(stumps: list[Stumps], splits: Splits) -> Floats:
    """Return the largest |P(h ≠ h′) − Q(h ≠ h′)| for each split, using 1[h ≠ h′] = (1 − h·h′)/2."""
    largest = np.zeros(splits.picks.shape[0])
    for first, second in combinations_with_replacement(stumps, 2):
        height, width = first.signs.shape[1], second.signs.shape[1]
        joint = splits.share_gaps(first.cell * width + second.cell, height * width).T
        products = second.signs @ (first.signs @ joint.reshape(height, -1)).reshape(-1, width, len(largest))
        largest = np.maximum(largest, np.abs(products, out=products).max(axis=(0, 1)))
    return largest / 2


def pair_limit(stumps: list[Stumps]) -> str | None:
    """Say which limit a search over pairs would pass, if any."""
    n_stumps, n_rows = sum(len(s.signs) for s in stumps), len(stumps[0].cell)
    if n_stumps <= MAX_PAIRED_STUMPS and math.comb(len(stumps) + 1, 2) * n_rows <= MAX_PAIRED_WORK:
        return None
    return (
        f"The exact search over pairs of stumps takes at most {MAX_PAIRED_STUMPS:,} stumps, and "
        f"{MAX_PAIRED_WORK:,} rows times pairs of columns. Here are {n_stumps:,} stumps on "
        f"{len(stumps):,} columns and {n_rows:,} rows."
    )


def measure_stumps(samples: Samples, stumps: list[Stumps], thresholds: int, *, paired: bool) -> Measurement:
    if paired and (limit := pair_limit(stumps)):
        raise InputError(f'{limit} Use fewer columns or thresholds, or hypotheses="linear".')
    gaps = disagreement_gaps if paired else single_gaps
    method = f"exact for stumps on a grid of up to {thresholds} pooled quantiles or common levels a column"
    measured = permutation_test(lambda splits: gaps(stumps, splits), samples, method)
    return replace(measured, details={"hypotheses": "stumps", "thresholds": thresholds})
