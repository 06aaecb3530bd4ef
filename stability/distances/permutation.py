"""Permutation tests whose cost does not grow with rows times permutations.

Rows of one sample are tied at random into bundles, and bundles of equal size are permuted. With no
shift such bundles are exchangeable, so the test keeps its exact level.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from stability.arrays import Bools, Floats, Ints
from stability.distances.result import Measurement
from stability.distances.samples import Samples

BUNDLES = 128
DENSE_BUNDLES = 4096
BLOCK_VALUES = 2**20
NO_SHIFT_SPLITS = 32
SPARSE_FROM = 16  # counts for each row, most of which are then zero


@dataclass(frozen=True)
class Splits:
    """Ways to split the pooled rows into two samples of the observed sizes. The first is the observed one."""

    bundle: Ints
    """The bundle of each row."""
    picks: Any
    """A 0/1 matrix of shape (splits, bundles) that marks the smaller sample. Sparse if bundles are many."""
    n_smaller: int
    n_larger: int

    @classmethod
    def draw(cls, is_target: Bools, permutations: int, rng: np.random.Generator) -> Splits:
        smaller, larger = sorted((np.flatnonzero(is_target), np.flatnonzero(~is_target)), key=len)
        size = len(smaller) // BUNDLES
        own = BUNDLES if size > 1 else 0
        other = own * len(larger) // len(smaller)
        # Rows left over stay single, and are permuted among themselves.
        strata = [(own, other, size), (len(smaller) - own * size, len(larger) - other * size, 1)]
        bundle = np.empty(len(is_target), dtype=np.int64)
        smaller_rest, larger_rest = rng.permutation(smaller), rng.permutation(larger)
        chosen, first = [], 0
        for own, other, size in strata:
            rows = np.concatenate([smaller_rest[: own * size], larger_rest[: other * size]])
            smaller_rest, larger_rest = smaller_rest[own * size :], larger_rest[other * size :]
            bundle[rows] = first + np.repeat(np.arange(own + other), size)
            if own:
                draws = [rng.choice(own + other, own, replace=False) for _ in range(permutations)]
                chosen.append(first + np.vstack([np.arange(own), *draws]))
            first += own + other
        marked = np.hstack(chosen)
        starts = np.arange(len(marked) + 1) * marked.shape[1]
        picks = sparse.csr_array((np.ones(marked.size), marked.ravel(), starts), shape=(len(marked), first))
        return cls(bundle, picks.toarray() if first <= DENSE_BUNDLES else picks, len(smaller), len(larger))

    @property
    def is_bundled(self) -> bool:
        return bool(self.picks.shape[1] < len(self.bundle))

    def membership(self) -> Floats:
        """Return a 0/1 matrix of shape (splits, rows) that marks the smaller sample."""
        marks = self.picks[:, self.bundle]
        return marks.toarray() if sparse.issparse(marks) else marks

    @cached_property
    def _by_bundle(self) -> Floats:
        """The dense picks, transposed, in the narrowest type that counts the rows exactly."""
        return np.ascontiguousarray(self.picks.T, np.float32 if len(self.bundle) < 2**24 else float)

    def share_gaps(self, cell: Ints, n_cells: int) -> Floats:
        """Return the smaller sample's share of each cell minus the larger's, of shape (splits, cells)."""
        shape = n_cells, self.picks.shape[1]
        picks = self.picks.T if sparse.issparse(self.picks) else self._by_bundle
        if sparse.issparse(picks) or math.prod(shape) > min(SPARSE_FROM * len(cell), 4 * BLOCK_VALUES):
            counts = sparse.coo_array((np.ones(len(cell), picks.dtype), (cell, self.bundle)), shape).tocsr()
        else:
            counts = np.bincount(cell * shape[1] + self.bundle, minlength=math.prod(shape))
            counts = counts.reshape(shape).astype(picks.dtype)
        picked = counts @ picks
        gaps = (picked.toarray() if sparse.issparse(picked) else picked).astype(float)
        # Whole numbers until the last step, so that equal shares differ by exactly zero.
        gaps *= len(cell)
        gaps -= self.n_smaller * counts.sum(axis=1).astype(float).reshape(-1, 1)
        gaps /= self.n_smaller * self.n_larger
        return gaps.T

    def means(self, features: Callable[[Ints], Floats], width: int) -> tuple[Floats, Floats]:
        """Return the mean of `features(rows)` in the smaller and in the larger sample, for each split."""
        picks = self.picks.tocsc() if sparse.issparse(self.picks) else self.picks
        picked, total = np.zeros((picks.shape[0], width)), np.zeros(width)
        order = np.argsort(self.bundle, kind="stable")
        step = max(256, BLOCK_VALUES // width)
        for start in range(0, len(order), step):
            rows = order[start : start + step]
            first = self.bundle[rows[0]]
            values = features(rows)
            members = (np.ones(len(rows), values.dtype), (self.bundle[rows] - first, np.arange(len(rows))))
            sums = (sparse.csr_array(members) @ values).astype(float)
            picked += picks[:, first : first + len(sums)] @ sums
            total += sums.sum(axis=0)
        return picked / self.n_smaller, (total - picked) / self.n_larger


def p_value(observed: float, permuted: Floats) -> float:
    """Return (1 + hits) / (1 + draws). Values equal up to rounding count as hits."""
    hits = np.count_nonzero(permuted >= observed - 1e-9 * abs(observed) - 1e-14)
    return float((1 + hits) / (1 + len(permuted)))


def permutation_test(statistic: Callable[[Splits], Floats], samples: Samples, method: str) -> Measurement:
    """Measure a statistic that sampling noise inflates, with its p-value and its mean under no shift."""
    splits = Splits.draw(samples.is_target, samples.permutations, samples.rng)
    values = statistic(splits)
    unshifted = values[1:]
    if splits.is_bundled:
        # A bundle from one sample carries any real shift with it, so these bundles mix both.
        mixed = replace(
            splits, bundle=samples.rng.permutation(splits.bundle), picks=splits.picks[:NO_SHIFT_SPLITS]
        )
        unshifted = statistic(mixed)
    return Measurement(
        float(values[0]), p_value(values[0], values[1:]), method, no_shift=float(unshifted.mean())
    )
