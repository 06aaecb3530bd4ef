"""The law of the excess misses where Z settles the label or the prediction.

Within a class of that outcome a row is either right or wrong, so the excess at any miss rate is a
rising linear function of the chance of an error. One law for each class serves every rate.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stability.arrays import Bools, Floats, Ints
from stability.nuisance.conditional_loss import Rows
from stability.nuisance.law import Distributions, Law, Placement, fit_law
from stability.worst_case.metric.definitions import Ratio
from stability.worst_case.metric.reader import OutcomeReader, Settled

_FEWEST_ROWS = 16


class _Certain:
    """One law, with all its mass at zero."""

    def quantiles(self, levels: Floats) -> Floats:
        return np.zeros((1, len(levels)))

    def atoms(self) -> tuple[Floats, Floats]:
        return np.zeros((1, 1)), np.ones((1, 1))


@dataclass(frozen=True)
class _Stacked:
    """The laws of several classes, each with an intercept and a slope."""

    parts: list[tuple[Distributions, float, float]]

    def quantiles(self, levels: Floats) -> Floats:
        return np.concatenate([start + slope * part.quantiles(levels) for part, start, slope in self.parts])

    def atoms(self) -> tuple[Floats, Floats]:
        atoms = [part.atoms() for part, _, _ in self.parts]
        width = max(values.shape[1] for values, _ in atoms)
        all_values, all_masses = [], []
        for (values, masses), (_, start, slope) in zip(atoms, self.parts, strict=True):
            padding = ((0, 0), (width - values.shape[1], 0))
            all_values.append(np.pad(start + slope * values, padding, "edge"))
            all_masses.append(np.pad(masses, padding))
        return np.concatenate(all_values), np.concatenate(all_masses)


@dataclass(frozen=True, eq=False)
class _Class:
    right: int
    wrong: int
    """The cells of a right and of a wrong prediction."""
    errors: Law | None
    """The law of the chance of an error. None where no shift within the class can move the metric."""

    def place(self, rows: Rows, inside: Ints) -> Placement:
        """Place some rows in the law of an error's chance, which is the same at every rate."""
        errors = self.errors
        if errors is None:
            nothing = np.zeros(len(inside))
            return Placement(nothing, nothing, nothing + 1, _Certain(), nothing.astype(int))
        return rows.immutable.once(
            (self, rows.mutable),
            lambda: errors.place(replace(rows.take(inside), loss=1.0 * (rows.loss[inside] > 0))),
        )


@dataclass(frozen=True)
class FixedOutcomeLaw:
    settled: Settled
    classes: dict[int, _Class]
    excess: Floats

    @classmethod
    def fit(
        cls,
        reader: OutcomeReader,
        ratio: Ratio,
        rows: Rows,
        cells: Ints,
        is_train: Bools,
        learner: Any,
        seed: int,
    ) -> FixedOutcomeLaw:
        settled, classes = reader.by_immutable, {}
        bits, errors = settled.bits(rows.immutable), replace(rows, loss=np.isin(cells, (1, 2)).astype(float))
        for value in {cell & sum(settled.outcomes) for cell in range(4)}:
            possible = [cell for cell in (0, 3, 1, 2) if cell & sum(settled.outcomes) == value]
            train, held_out = (np.flatnonzero(side & (bits == value)) for side in (is_train, ~is_train))
            law = None
            if len(possible) > 1 and ratio.counts[possible].any() and len(train) >= _FEWEST_ROWS:
                law = fit_law(
                    errors,
                    train,
                    held_out if len(held_out) >= _FEWEST_ROWS else train,
                    loss_is_known=reader.settles_both,
                    learner=learner,
                    seed=seed,
                )
            classes[value] = _Class(possible[0], possible[-1], law)
        return cls(settled, classes, ratio.excess(0))

    def at(self, excess: Floats) -> FixedOutcomeLaw:
        return replace(self, excess=excess)

    @property
    def _laws(self) -> list[Law]:
        return [each.errors for each in self.classes.values() if each.errors]

    @property
    def method(self) -> str:
        return self._laws[0].method if self._laws else "no shift in the set moves the metric"

    @property
    def flexibility(self) -> float:
        return max((law.flexibility for law in self._laws), default=0.0)

    def place(self, rows: Rows) -> Placement:
        bits, parts, laws = self.settled.bits(rows.immutable), [], 0
        (expected, below, tied), law_of_row = np.zeros((3, len(rows))), np.zeros(len(rows), int)
        for value in np.flatnonzero(np.bincount(bits)).tolist():
            own, inside = self.classes[value], np.flatnonzero(bits == value)
            start, slope = self.excess[own.right], self.excess[own.wrong] - self.excess[own.right]
            placed = own.place(rows, inside)
            count = len(placed.distributions.quantiles(np.zeros(1)))
            expected[inside] = start + slope * placed.conditional_loss
            below[inside], tied[inside] = placed.below, placed.tied
            law_of_row[inside] = laws + np.arange(count)[placed.law_of_row]
            parts.append((placed.distributions, start, slope))
            laws += count
        return Placement(expected, below, tied, _Stacked(parts), law_of_row)
