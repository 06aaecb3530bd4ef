"""Two normal laws with one shrunk covariance. Where they fit, this beats logistic regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from stability.arrays import Floats, Ints
from stability.nuisance.ratio.cross_fit import CrossFit, Fold, LogRatio, fit_and_score, linear, no_shift
from stability.nuisance.shrinkage import prior_precisions
from stability.parallel import Workers

_ROWS_A_PIECE = 4096
_LOST_TO_ROUNDING = 1e-9


@dataclass(frozen=True)
class _Sums:
    """All that the model needs of some rows. The first axis has the source and then the target."""

    count: Floats
    weight: Floats
    first: Floats
    second: Floats
    """Products of features, over both samples."""

    @classmethod
    def of(cls, fold: Fold) -> _Sums:
        width = len(fold.features.dense)
        sums = cls(np.zeros(2), np.zeros(2), np.zeros((2, width)), np.zeros((width, width)))
        for side, rows in enumerate(np.split(fold.held, [fold.held.searchsorted(fold.samples.n_source)])):
            for start in range(0, len(rows), _ROWS_A_PIECE):
                sums._include(side, fold, rows[start : start + _ROWS_A_PIECE])
        return sums

    def _include(self, side: int, fold: Fold, rows: Ints) -> None:
        root = np.sqrt(fold.samples.weight[rows])
        scaled = fold.features.dense.take(rows, axis=1) * root
        self.count[side] += np.count_nonzero(root)
        self.weight[side] += root @ root
        self.first[side] += scaled @ root
        self.second[:] += scaled @ scaled.T

    def plus(self, other: _Sums, sign: int = 1) -> _Sums:
        return _Sums(*(mine + sign * vars(other)[name] for name, mine in vars(self).items()))


def cross_fit_discriminant(folds: Sequence[Fold], workers: Workers) -> CrossFit:
    """Learn each fold's model from all the other rows, by taking the fold's own sums off the total."""
    sums = list(workers.run(_Sums.of, [(fold,) for fold in folds], "Summing", len(folds)))
    total = reduce(_Sums.plus, sums)
    calls = [(partial(_fit, total, own), fold) for own, fold in zip(sums, folds, strict=True)]
    return CrossFit.of(folds, list(workers.run(fit_and_score, calls, "Learning", len(calls))))


def _fit(total: _Sums, own: _Sums, fold: Fold) -> LogRatio:
    rest = total.plus(own, sign=-1)
    if rest.count.min() < 2 or (rest.weight < _LOST_TO_ROUNDING * total.weight).any():
        return no_shift
    means = rest.first / rest.weight[:, None]
    covariance = (rest.second - means.T @ rest.first) / rest.weight.sum()
    variance = covariance.diagonal() + 1e-3
    correlation = covariance / np.sqrt(np.outer(variance, variance))
    np.fill_diagonal(correlation, 0)
    # Each correlation has a variance of about 1/n, so this is the share of them that is noise.
    noise = min(1.0, correlation.size / rest.count.sum() / max(np.square(correlation).sum(), 1e-12))
    covariance *= 1 - noise
    np.fill_diagonal(covariance, variance)

    evidence_rows = rest.count.prod() / rest.count.sum()
    information, evidence = evidence_rows * covariance, evidence_rows * (means[1] - means[0])
    precision = prior_precisions(information, evidence, np.ones(len(evidence)), fold.features.family)
    coefficients = np.linalg.solve(information + np.diag(precision), evidence)
    return linear(-coefficients @ means.mean(axis=0), coefficients)
