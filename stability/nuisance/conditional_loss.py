"""The expected loss given the mutable and immutable columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stability.arrays import Floats, Ints
from stability.nuisance.features import Features
from stability.nuisance.link import Link
from stability.nuisance.regression import Regression, fit_regression


@dataclass(frozen=True)
class Rows:
    """Encoded rows with their losses."""

    mutable: Features
    immutable: Features
    loss: Floats
    weight: Floats | None = None
    groups: Ints | None = None
    label: Ints | None = None
    class_losses: Floats | None = None
    """The loss that each row would have with each label, where μ is learned through the label."""
    errors: Floats | None = None
    """For a regression, the label less each model's prediction, where μ is learned through its mean."""

    def __len__(self) -> int:
        return len(self.loss)

    @cached_property
    def features(self) -> Features:
        return self.mutable + self.immutable

    def take(self, rows: Ints, *features: Features) -> Rows:
        """`features` are those rows' mutable and immutable features, where they were taken already."""
        mutable, immutable = features or (self.mutable.take(rows), self.immutable.take(rows))
        arrays = (self.loss, self.weight, self.groups, self.label, self.class_losses, self.errors)
        taken: list[Any] = [None if array is None else array[rows] for array in arrays]
        return Rows(mutable, immutable, *taken)


class ConditionalLoss:
    """μ(W, Z), as a margin that ranks rows and a link that turns it into a loss."""

    link: Link

    def margin(self, rows: Rows) -> Floats:
        raise NotImplementedError

    def margin_at(self, mutable: Features, immutable: Features) -> Floats | None:
        """Return the margin with one row of W put beside each row of Z, if that can be known."""
        return None


class KnownLoss(ConditionalLoss):
    """Where W and Z settle the loss, μ is the loss itself."""

    def __init__(self, loss: Floats) -> None:
        self.link = Link.fit(loss, linear=True)

    def margin(self, rows: Rows) -> Floats:
        return (rows.loss - self.link.origin) / self.link.unit


class LearnedLoss(ConditionalLoss):
    def __init__(self, regression: Regression) -> None:
        self.regression, self.link = regression, regression.link

    @classmethod
    def fit(cls, rows: Rows, train: Ints, learner: Any, seed: int) -> LearnedLoss:
        options: dict[str, Any] = {
            "weight": rows.weight,
            "groups": rows.groups,
            "learner": learner,
            "seed": seed,
        }
        return cls(fit_regression(rows.features, rows.loss, train, probe=True, **options))

    def margin(self, rows: Rows) -> Floats:
        return self.margin_at(rows.mutable, rows.immutable)

    def margin_at(self, mutable: Features, immutable: Features) -> Floats:
        return np.asarray(self.regression.margin(mutable + immutable))
