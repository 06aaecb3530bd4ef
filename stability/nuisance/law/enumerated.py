"""The law of μ given Z where W has few values: learn P(W | Z), and evaluate μ at each value."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stability.arrays import Floats, Ints
from stability.nuisance.cells import Cells
from stability.nuisance.chances import Chances
from stability.nuisance.conditional_loss import ConditionalLoss, Rows
from stability.nuisance.features import Features
from stability.nuisance.law.base import Placement
from stability.nuisance.link import Link

MOST_VALUES = 16


def has_few_values(mutable: Features) -> bool:
    return mutable.is_discrete and len(Cells.fit(mutable)) <= MOST_VALUES


@dataclass(frozen=True)
class _Atoms:
    values: Floats
    masses: Floats

    def quantiles(self, levels: Floats) -> Floats:
        atom = np.zeros((len(self.values), len(levels)), np.int8)
        for reached in self.masses.cumsum(axis=1).T[:-1]:
            atom += reached[:, None] <= levels
        return np.take_along_axis(self.values, atom, axis=1)

    def atoms(self) -> tuple[Floats, Floats]:
        return self.values, self.masses


class MutableValues:
    """Each value of W, and its chance given Z."""

    def __init__(self, rows: Rows, seed: int) -> None:
        cell = Cells.fit(rows.mutable).of(rows.mutable)
        self.chances = Chances(
            rows.immutable, cell, np.arange(len(rows)), weight=rows.weight, groups=rows.groups, seed=seed
        )
        self.values = [rows.mutable.take(np.flatnonzero(cell == value)[:1]) for value in self.chances.values]
        self.flexibility = len(rows.immutable.dense) / len(rows)


class EnumeratedLaw:
    method = "every value of W, with a learned P(W | Z)"

    def __init__(self, mutable: MutableValues, conditional_loss: ConditionalLoss) -> None:
        self.mutable, self.conditional_loss, self.flexibility = mutable, conditional_loss, mutable.flexibility

    def place(self, rows: Rows) -> Placement:
        loss, immutable = self.conditional_loss, rows.immutable
        margins = np.array([loss.margin_at(value, immutable) for value in self.mutable.values])
        masses = immutable.once(self.mutable, lambda: self.mutable.chances.predict(immutable))
        return _place(loss.margin(rows), margins, masses, loss.link)


class LabelLaw:
    """Where W is the label and Z settles the prediction, the loss at each value of W is known."""

    method = "every label, with a learned P(label | Z)"

    def __init__(self, rows: Rows, train: Ints, seed: int) -> None:
        assert rows.label is not None
        self.chances = Chances(
            rows.immutable, rows.label, train, weight=rows.weight, groups=rows.groups, seed=seed
        )
        self.flexibility = len(rows.immutable.dense) / len(train)

    def place(self, rows: Rows) -> Placement:
        assert rows.class_losses is not None
        losses = rows.class_losses[:, self.chances.values].T
        return _place(rows.loss, losses, self.chances.predict(rows.immutable), Link())


def _place(margin: Floats, margins: Floats, masses: Floats, link: Link) -> Placement:
    """Place each row's margin among those at every value of W, which have one line each."""
    # A user's learner may round the same row differently in two calls.
    difference = margins - margin
    tied = np.abs(difference) <= 1e-6 * np.abs(margin)
    order = np.argsort(margins.T, axis=1, kind="stable")
    to_loss = link.to_response
    atoms = _Atoms(to_loss(np.take_along_axis(margins.T, order, 1)), np.take_along_axis(masses.T, order, 1))
    below = (masses * ((difference < 0) & ~tied)).sum(axis=0)
    return Placement(to_loss(margin), below, (masses * tied).sum(axis=0), atoms, slice(None))
