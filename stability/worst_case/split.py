"""The folds, and which rows of a block each fold's selector scores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from stability.arrays import Ints
from stability.inputs.batches import Batch, Source
from stability.nuisance.conditional_loss import Rows
from stability.nuisance.features import Features
from stability.nuisance.folds import assign_folds
from stability.worst_case.settings import Settings

_ENOUGH_TRAINING_SCORES = 80_000


@dataclass(frozen=True)
class Hand:
    """One selector's rows of a block. Fits that read the same features can share it, and its predictions."""

    selector: int
    held_out: Ints
    trained: Ints
    features: tuple[Features, Features]
    """The mutable and the immutable ones, of the held-out rows and then of the others."""


@dataclass(frozen=True)
class Split:
    """The folds of the learning sample, for each repeat. Questions that are compared share one."""

    fold: Ints
    n_folds: int

    @classmethod
    def of(cls, source: Source, settings: Settings) -> Split:
        n_folds, sample = settings.folds_for(source), source.sample
        seeds = range(settings.seed, settings.seed + settings.repeats)
        return cls(
            np.array([assign_folds(len(sample), n_folds, sample.groups, seed) for seed in seeds], np.int8),
            n_folds,
        )

    def of_batch(self, batch: Batch) -> Ints:
        """Return the rows' folds. A row outside the sample was held out of every fit, so any will do."""
        return np.where(
            batch.in_sample >= 0, self.fold[:, batch.in_sample], np.arange(len(batch)) % self.n_folds
        )

    @property
    def training_scores(self) -> int:
        """How many of the selectors that learned from a row score it too."""
        return int(np.clip(round(_ENOUGH_TRAINING_SCORES / self.fold.shape[1]), 1, self.n_folds - 1))

    def deal(self, rows: Rows, batch: Batch, *, with_gap: bool = True) -> Iterator[Hand]:
        """Yield each selector's rows. Without the gap, those are only the rows that it never saw."""
        folds, learned_from = self.of_batch(batch), (batch.in_sample >= 0) & with_gap
        for selector, (fold, number) in enumerate(product(folds, range(self.n_folds))):
            distance = (fold - number) % self.n_folds
            held_out = np.flatnonzero(distance == 0)
            trained = np.flatnonzero((distance > 0) & (distance <= self.training_scores) & learned_from)
            if len(both := np.concatenate([held_out, trained])):
                yield Hand(selector, held_out, trained, (rows.mutable.take(both), rows.immutable.take(both)))
