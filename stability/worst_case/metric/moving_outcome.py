"""The law of the excess misses where both the label and the prediction may move.

The chance of each cell given W and Z is learned once, as P(first outcome) · P(second | first).
The expected excess at any miss rate follows, and only its law given Z is fitted again.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stability.arrays import Bools, Floats, Ints
from stability.nuisance.conditional_loss import ConditionalLoss, Rows
from stability.nuisance.features import Features
from stability.nuisance.law import Law, law_maker
from stability.nuisance.link import Link
from stability.nuisance.regression import Regression, fit_regression
from stability.worst_case.metric.definitions import Ratio
from stability.worst_case.metric.reader import LABEL, PREDICTION, OutcomeReader, Settled


@dataclass(frozen=True, eq=False)
class _CellChances:
    settled: Settled
    first: int
    of_first: Regression | None
    of_second: dict[int, Regression | None]
    """For each value of the first outcome that the metric counts. None stands for a settled outcome."""

    def predict(self, mutable: Features, immutable: Features) -> dict[int, Floats]:
        """Return the chance of each cell that the metric may count."""
        features, second = mutable + immutable, LABEL + PREDICTION - self.first

        def chance(outcome: int, learned: Regression | None) -> Floats:
            if learned is None:
                return 1.0 * self.settled.is_positive(outcome, mutable)
            return learned.predict(features).clip(0, 1)

        of_first = chance(self.first, self.of_first)
        chances: dict[int, Floats] = {}
        for cell, learned in self.of_second.items():
            both = of_first if cell else 1 - of_first
            chances[cell + second] = both * chance(second, learned)
            chances[cell] = both - chances[cell + second]
        return chances


@dataclass(frozen=True)
class _ExpectedExcess(ConditionalLoss):
    chances: _CellChances
    excess: Floats
    link: Link = field(default_factory=Link)

    def margin(self, rows: Rows) -> Floats:
        return self.margin_at(rows.mutable, rows.immutable)

    def margin_at(self, mutable: Features, immutable: Features) -> Floats:
        chances = immutable.once((self.chances, mutable), lambda: self.chances.predict(mutable, immutable))
        expected = np.zeros(len(immutable))
        for cell, chance in chances.items():
            expected += self.excess[cell] * chance
        return expected.astype(np.float32)


def _first_outcome(ratio: Ratio, settled: Settled) -> int:
    """Return the outcome that the denominator counts, or else the one that leaves least to learn."""
    for outcome in (LABEL, PREDICTION):
        if len({cell & outcome for cell in np.flatnonzero(ratio.counts)}) == 1:
            return outcome
    return PREDICTION if LABEL in settled.outcomes else LABEL


@dataclass(frozen=True)
class MovingOutcomeLaws:
    chances: _CellChances
    law_of: Callable[[ConditionalLoss], Law]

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
    ) -> MovingOutcomeLaws:
        settled, features = reader.by_mutable, rows.mutable + rows.immutable
        options = {"weight": rows.weight, "groups": rows.groups, "learner": learner, "seed": seed}

        def learn(outcome: int, among: Bools) -> Regression | None:
            if outcome in settled.outcomes:
                return None
            train = np.flatnonzero(among if among.any() else is_train)
            return fit_regression(features, 1.0 * (cells & outcome > 0), train, **options)

        first = _first_outcome(ratio, settled)
        second = LABEL + PREDICTION - first
        counted = [cell for cell in (0, first) if ratio.counts[[cell, cell + second]].any()]
        chances = {cell: learn(second, is_train & (cells & first == cell)) for cell in counted}
        train, held_out = np.flatnonzero(is_train), np.flatnonzero(~is_train)
        return cls(
            _CellChances(settled, first, learn(first, is_train), chances),
            law_maker(rows, train, held_out, loss_is_known=False, learner=learner, seed=seed),
        )

    def at(self, excess: Floats) -> Law:
        return self.law_of(_ExpectedExcess(self.chances, excess))
