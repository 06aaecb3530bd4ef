"""Features that also say a row's label and its predicted class, where W and Z settle them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from stability.arrays import Bools, Ints
from stability.inputs.batches import Batch
from stability.inputs.table import Column, Table
from stability.nuisance.conditional_loss import Rows
from stability.nuisance.encoder import Encoder
from stability.nuisance.features import Features
from stability.shifts import TARGET
from stability.worst_case.metric.definitions import cells_of
from stability.worst_case.question import Encodings, Question, Reader

LABEL, PREDICTION = 2, 1
"""The two outcomes, as the bits of a cell's number."""


@dataclass(frozen=True)
class Settled:
    """The outcomes that one side of a shift settles. They are that side's last discrete columns."""

    outcomes: tuple[int, ...]
    encoder: Encoder

    @classmethod
    def fit(cls, outcomes: list[int], cells: Ints) -> Settled:
        return cls(tuple(outcomes), Encoder.fit(_flags(outcomes, cells)))

    def encode(self, cells: Ints) -> Features:
        return self.encoder.encode(_flags(list(self.outcomes), cells))

    def is_positive(self, outcome: int, features: Features) -> Bools:
        return np.asarray(features.codes[self.outcomes.index(outcome) - len(self.outcomes)] == 1)

    def bits(self, features: Features) -> Ints:
        """Return the part of each row's cell that this side settles."""
        parts = (outcome * self.is_positive(outcome, features) for outcome in self.outcomes)
        return sum(parts, np.zeros(len(features), int))


def _flags(outcomes: list[int], cells: Ints) -> Table:
    codes = ((cells & outcome > 0).astype(np.int32) for outcome in outcomes)
    return Table(tuple(Column("outcome", "category", code, ("no", "yes")) for code in codes), len(cells))


@dataclass(frozen=True)
class OutcomeReader(Reader):
    by_mutable: Settled
    by_immutable: Settled

    @classmethod
    def of(cls, question: Question, sample: Batch) -> OutcomeReader:
        plain, _ = Reader.fit(question, sample, Encodings())
        columns, cells = question.columns(sample), cells_of(question, sample)
        is_fixed = {LABEL: TARGET in columns.immutable_keys, PREDICTION: columns.prediction_is_immutable}
        is_seen = {LABEL: TARGET in columns.mutable_keys, PREDICTION: plain.uses_prediction}
        fixed = [outcome for outcome in is_fixed if is_fixed[outcome]]
        moving = [each for each in is_seen if (is_seen[each] or columns.loss_is_known) and each not in fixed]
        sides = Settled.fit(moving, cells), Settled.fit(fixed, cells)
        return cls(question, plain.uses_prediction, plain.mutable, plain.immutable, *sides)

    @property
    def settles_both(self) -> bool:
        return len(self.by_mutable.outcomes + self.by_immutable.outcomes) == 2

    def read(self, batch: Batch) -> Rows:
        rows, cells = super().read(batch), cells_of(self.question, batch)
        moving = self.by_mutable.encode(cells)
        # Once a row's cell is settled, nothing else about W can matter.
        mutable = moving if self.settles_both and self.by_mutable.outcomes else rows.mutable + moving
        return replace(rows, mutable=mutable, immutable=rows.immutable + self.by_immutable.encode(cells))
