"""Log density ratios of rows, each from a model that did not see the row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from stability.arrays import Floats, Ints
from stability.nuisance.features import Features
from stability.nuisance.ratio.samples import Learning, Samples
from stability.parallel import Workers

_MOST_TRAINING_ROWS = 100_000
_FOLDS_FOR_MANY_ROWS = 4
_ROWS_A_PIECE = 1 << 15

LogRatio = Callable[[Features], Floats]


def linear(intercept: float, coefficients: Floats) -> LogRatio:
    return partial(_linear, intercept, coefficients)


def _linear(intercept: float, coefficients: Floats, features: Features) -> Floats:
    # Term by term, so that equal rows get equal scores.
    total = np.full(len(features), intercept)
    for coefficient, line in zip(coefficients, features.dense, strict=True):
        total += coefficient * line
    return total


def no_shift(features: Features) -> Floats:
    return np.zeros(len(features))


@dataclass(frozen=True)
class Fold:
    """The rows to score, in ascending order, and what a model for them may learn from."""

    features: Features
    samples: Samples
    held: Ints
    seed: int

    def scores(self, model: LogRatio) -> Floats:
        """Return the model's log ratio on the fold's rows, from pieces that stay in the processor's cache."""
        pieces = np.array_split(self.held, len(self.held) // _ROWS_A_PIECE + 1)
        return np.concatenate([model(self.features.take(rows)) for rows in pieces])

    def training_rows(self) -> Ints | None:
        """Return a capped number of the other rows of each sample, or None if they can teach nothing."""
        usable = self.samples.weight > 0
        usable[self.held] = False
        rng, sides = np.random.default_rng(self.seed), []
        for side in (self.samples.source, self.samples.target):
            rows = np.flatnonzero(usable[side])
            if len(rows) > _MOST_TRAINING_ROWS:
                rows = np.sort(rng.choice(rows, _MOST_TRAINING_ROWS, replace=False))
            sides.append(rows + side.start)
        return np.concatenate(sides) if min(map(len, sides)) > 1 and len(self.features.dense) else None


def split(features: Features, samples: Samples, learning: Learning) -> list[Fold]:
    fold = samples.folds(learning)
    return [
        Fold(features, samples, np.flatnonzero(fold == number), learning.seed)
        for number in range(fold.max() + 1)
    ]


def without_idle_folds(samples: Samples, learning: Learning) -> Learning:
    """Use fewer folds where each model would still get all the rows that it may learn from."""
    fewest = min(np.count_nonzero(samples.weight[side]) for side in (samples.source, samples.target))
    # With groups, more folds leave more groups to learn from, however many rows there are.
    if samples.groups is not None or fewest * (1 - 1 / _FOLDS_FOR_MANY_ROWS) < _MOST_TRAINING_ROWS:
        return learning
    return replace(learning, folds=min(learning.folds, _FOLDS_FOR_MANY_ROWS))


@dataclass(frozen=True)
class CrossFit:
    """One model for each fold, and the out-of-fold log density ratio of every fitted row."""

    models: tuple[LogRatio, ...]
    log_ratio: Floats
    intercept: float = 0.0
    slope: float = 1.0

    @classmethod
    def of(cls, folds: Sequence[Fold], fitted: Sequence[tuple[LogRatio, Floats]]) -> CrossFit:
        log_ratio = np.empty(len(folds[0].samples))
        for fold, (_, scores) in zip(folds, fitted, strict=True):
            log_ratio[fold.held] = scores
        return cls(tuple(model for model, _ in fitted), log_ratio)

    def predict(self, features: Features) -> Floats:
        total = np.zeros(len(features))
        for model in self.models:
            total += model(features) / len(self.models)
        return self.intercept + self.slope * total


def fit_folds(
    fit: Callable[[Fold], LogRatio], folds: Sequence[Fold], workers: Workers
) -> list[tuple[LogRatio, Floats]]:
    """Return each fold's model, and its scores on the fold's rows."""
    return list(workers.run(fit_and_score, [(fit, fold) for fold in folds], "Learning", len(folds)))


def fit_and_score(fit: Callable[[Fold], LogRatio], fold: Fold) -> tuple[LogRatio, Floats]:
    model = fit(fold)
    return model, fold.scores(model)


def cross_fit(fit: Callable[[Fold], LogRatio], folds: Sequence[Fold], workers: Workers) -> CrossFit:
    return CrossFit.of(folds, fit_folds(fit, folds, workers))
