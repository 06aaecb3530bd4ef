"""Which loss is made worst, over which columns."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from stability.arrays import Floats
from stability.inputs.batches import Batch
from stability.inputs.evaluation import ShiftColumns
from stability.inputs.formulas import NEEDS
from stability.inputs.losses import Losses
from stability.inputs.table import Table
from stability.nuisance.conditional_loss import Rows
from stability.nuisance.encoder import Encoder
from stability.nuisance.features import Features
from stability.nuisance.law import has_few_values
from stability.shifts import TARGET

_MOST_CLASSES = 10


@dataclass(frozen=True)
class Question:
    """The worst case of one model's loss under one shift."""

    model: str
    shift: str
    reveals: bool | None = field(default=None, kw_only=True, compare=False)
    """Whether the prediction is a feature, where `jagged` overrules what is known of the model's inputs."""

    @property
    def models(self) -> tuple[str, ...]:
        return (self.model,)

    def losses(self, batch: Batch) -> Losses:
        return batch.losses[self.model]

    def columns(self, batch: Batch) -> ShiftColumns:
        return self._columns_of(self.model, batch)

    def _columns_of(self, model: str, batch: Batch) -> ShiftColumns:
        columns, losses = batch.columns[model, self.shift], batch.losses[model]
        if self.reveals is False:
            nothing = Table((), len(batch))
            return replace(columns, prediction=nothing, prediction_is_immutable=False, loss_is_known=False)
        if not self.reveals or columns.prediction.columns or losses.prediction is None:
            return columns
        holds_label = TARGET in columns.mutable_keys + columns.immutable_keys
        return replace(
            columns,
            prediction=Table(losses.prediction.columns(), len(batch)),
            prediction_is_immutable=columns.mutable_keys == (TARGET,),
            loss_is_known=holds_label and losses.name in NEEDS,
        )

    def errors(self, batch: Batch) -> Floats | None:
        """Return a column of errors for each regression model whose prediction is a feature."""
        settled = [model for model in self.models if self._columns_of(model, batch).prediction.columns]
        errors = [error for model in settled if (error := batch.losses[model].error) is not None]
        return np.column_stack(errors) if errors else None

    def class_losses(self, batch: Batch) -> Floats | None:
        return self.losses(batch).by_class()


@dataclass(frozen=True)
class Regret(Question):
    """The worst case of one model's loss less another's."""

    against: str

    @property
    def models(self) -> tuple[str, ...]:
        return self.model, self.against

    def losses(self, batch: Batch) -> Losses:
        own, other = batch.losses[self.model], batch.losses[self.against]
        limits = (own.range[0] - other.range[1], own.range[1] - other.range[0])
        doubts = own.warnings + other.warnings
        return replace(own, values=own.values - other.values, range=limits, baseline=None, warnings=doubts)

    def class_losses(self, batch: Batch) -> Floats | None:
        own, other = batch.losses[self.model], batch.losses[self.against]
        both_are_settled = all(self._columns_of(model, batch).prediction.columns for model in self.models)
        if (
            not (both_are_settled and own.prediction and other.prediction)
            or own.prediction.classes != other.prediction.classes
        ):
            return None
        first, second = own.by_class(), other.by_class()
        return None if first is None or second is None else first - second

    def columns(self, batch: Batch) -> ShiftColumns:
        own, other = (self._columns_of(model, batch) for model in self.models)
        predicting = [columns for columns in (own, other) if columns.prediction.columns]
        return replace(
            own,
            prediction=own.prediction + other.prediction,
            prediction_is_immutable=all(columns.prediction_is_immutable for columns in predicting),
            loss_is_known=own.loss_is_known and other.loss_is_known,
        )


class Encodings:
    """Encodes each table of the sample once, however many questions use it."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, ...], tuple[Encoder, Features, Table]] = {}

    def __call__(self, table: Table) -> tuple[Encoder, Features]:
        key = tuple(id(column) for column in table.columns)
        if key not in self._known:
            encoder = Encoder.fit(table)
            self._known[key] = encoder, encoder.encode(table), table  # held, so that no id is used again
        return self._known[key][:2]


@dataclass(frozen=True)
class Reader:
    """Turns any block of rows into the learners' features for one question."""

    question: Question
    uses_prediction: bool
    mutable: Encoder
    immutable: Encoder
    learns_label: bool = field(default=False, kw_only=True)

    @classmethod
    def fit(cls, question: Question, sample: Batch, encodings: Encodings) -> tuple[Reader, Rows]:
        """Return the reader, and the sample as it reads it."""
        columns = question.columns(sample)
        # A prediction that moves with W cannot be carried over to the other values of W.
        uses_prediction = (
            bool(columns.prediction.columns)
            and not _needs_no_features(columns)
            and (
                bool(question.reveals)
                or columns.prediction_is_immutable
                or not has_few_values(encodings(columns.mutable)[1])
            )
        )
        (mutable, w), (immutable, z) = map(encodings, _tables(columns, uses_prediction))
        prediction = question.losses(sample).prediction
        only_label_moves = columns.loss_is_known and columns.mutable_keys == (TARGET,)
        learns_label = (
            uses_prediction
            and (
                only_label_moves
                or not (columns.prediction_is_immutable or columns.loss_is_known or has_few_values(w))
            )
            and prediction is not None
            and len(prediction.classes) <= _MOST_CLASSES
            and not (prediction.kind == "values" and z.is_discrete and (w.is_discrete or only_label_moves))
        )
        reader = cls(question, uses_prediction, mutable, immutable, learns_label=learns_label)
        return reader, reader.rows(w, z, sample)

    def read(self, batch: Batch) -> Rows:
        mutable, immutable = _tables(self.question.columns(batch), self.uses_prediction)
        return self.rows(self.mutable.encode(mutable), self.immutable.encode(immutable), batch)

    def rows(self, mutable: Features, immutable: Features, batch: Batch) -> Rows:
        """Put this question's losses beside a block's features."""
        losses = self.question.losses(batch)
        class_losses = self.question.class_losses(batch) if self.learns_label else None
        label = losses.prediction.actual if losses.prediction and class_losses is not None else None
        errors = self.question.errors(batch) if self.learns_label else None
        return Rows(
            mutable, immutable, losses.values, batch.weight, batch.groups, label, class_losses, errors
        )


def _needs_no_features(columns: ShiftColumns) -> bool:
    return columns.loss_is_known and not columns.immutable.columns


def _tables(columns: ShiftColumns, uses_prediction: bool) -> tuple[Table, Table]:
    mutable, immutable = columns.mutable, columns.immutable
    if _needs_no_features(columns):
        return Table((), mutable.n_rows), immutable
    if not uses_prediction:
        return mutable, immutable
    if columns.prediction_is_immutable:
        return mutable, immutable + columns.prediction
    return mutable + columns.prediction, immutable
