"""A model's losses at the source, beside the rows of a target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from stability.arrays import Floats
from stability.errors import InputError
from stability.inputs.evaluation import EvaluationSet, ShiftColumns
from stability.inputs.frames import is_name
from stability.inputs.labels import Label, find_classes
from stability.inputs.losses import Losses
from stability.inputs.models import call_model
from stability.inputs.outputs import interpret_like
from stability.inputs.table import Column, Table
from stability.inputs.target import refuse_extra_columns, stacked_columns
from stability.nuisance.encoder import Encoder
from stability.nuisance.ratio.samples import Learning, Samples
from stability.nuisance.ratio.weights import Ratio, fit_ratio
from stability.nuisance.regression import cross_predict
from stability.observed.label_shift import lacking_class
from stability.shifts import TARGET, Role, Shift

_MANY_ROWS = 50_000


def _target_model(model: Any, target_predictions: Any) -> Any:
    """Return what gives predictions on the target's rows, or None if the model is bare predictions."""
    if target_predictions is not None:
        return target_predictions
    can_predict = not hasattr(model, "shape") and (
        hasattr(model, "predict") or hasattr(model, "predict_proba")
    )
    return model if can_predict or callable(model) or is_name(model) else None


def is_label_shift(shift: Shift, columns: ShiftColumns) -> bool:
    return not shift.is_joint and (columns.mutable_keys, columns.immutable_keys) == ((TARGET,), ())


def needs_labels(shift: Shift, columns: ShiftColumns, target: EvaluationSet) -> bool:
    """Say whether class shares must be estimated. Refuse any other shift that lacks its labels."""
    if target.label is not None or not (
        shift.is_joint or TARGET in columns.mutable_keys + columns.immutable_keys
    ):
        return False
    if not is_label_shift(shift, columns):
        raise InputError(
            f"{shift!r} involves the label, so it needs y_target. Without target labels, use "
            "Shift.covariate(), Shift.label(), or a shift that does not name the label."
        )
    return True


def as_table(predictions: Floats) -> Table:
    distinct = predictions.T[1:] if predictions.shape[1] == 2 else predictions.T
    return Table(tuple(Column("prediction", "number", line) for line in distinct), len(predictions))


def input_columns(source: EvaluationSet, target: EvaluationSet, losses: Losses | None) -> Table:
    return stacked_columns(source, target, source.resolve(Shift.covariate(), losses).mutable_keys)


@dataclass(frozen=True)
class Problem:
    """`model` is what predicts on the target's rows, if anything does."""

    source: EvaluationSet
    target: EvaluationSet
    losses: Losses
    shift: Shift
    model: Any
    scoring: dict[str, Any]
    learning: Learning

    @classmethod
    def of(
        cls,
        model: Any,
        target_predictions: Any,
        source: EvaluationSet,
        target: EvaluationSet,
        shift: Shift,
        learning: Learning,
        **scoring: Any,
    ) -> Problem:
        losses = source.score(model, **scoring)
        return cls(source, target, losses, shift, _target_model(model, target_predictions), scoring, learning)

    @cached_property
    def samples(self) -> Samples:
        return Samples.of_rows(self.source, self.target)

    @cached_property
    def columns(self) -> ShiftColumns:
        prediction, columns = self.losses.prediction, self.source.resolve(self.shift, self.losses)
        if Role.INPUTS in self.shift.mutable and not (prediction and prediction.inputs):
            # The model does not name its inputs, so a column that only the target has may be one.
            reserved = [*self.target.reserved, *([self.model] if is_name(self.model) else [])]
            refuse_extra_columns(self.source.frame, self.target.frame, reserved)
        return columns

    @cached_property
    def table(self) -> Table:
        """W and Z, for the source's rows and then the target's."""
        keys = self.columns.mutable_keys + self.columns.immutable_keys
        return stacked_columns(self.source, self.target, keys, self.losses.prediction)

    def learn_ratio(self) -> Ratio:
        return fit_ratio(self.table, self.samples, self.learning)

    def target_losses(self) -> Losses:
        if self.model is None:
            raise InputError(
                "The model is given as predictions for X, so pass target_predictions for X_target."
            )
        return self.target.score_like(
            self.losses, self.model, self.scoring["loss"], self.scoring["loss_range"]
        )

    def predictions(self) -> Floats | None:
        """Return the model's output on all the rows: a column of values, or one for each class."""
        known = self.losses.prediction
        if known is None or self.model is None:
            return None
        frame = self.target.frame
        output = call_model(self.model, frame, list(self.target.reserved))
        found = interpret_like(known, output, frame, Label("y", np.empty(0)))
        if new := found.classes[len(known.classes) :]:
            raise lacking_class(new[0])
        values = np.concatenate([known.values, found.values])
        return (
            np.eye(len(known.classes))[values] if known.kind == "labels" else values.reshape(len(values), -1)
        )

    def class_scores(self, label: Column) -> Floats | None:
        """Return scores for the label's classes that sum to one in each row, if the model gives any."""
        known, scores = self.losses.prediction, self.predictions()
        if known is None or scores is None or known.actual is None:
            return None
        places = find_classes(known.classes, label.levels)
        if min(places) < 0:
            raise lacking_class(known.classes[places.index(-1)])
        if scores.min() < 0 or not np.allclose(scores.sum(axis=1), 1, atol=0.05):
            return None
        return scores[:, np.argsort(places)]

    def conditional_loss(self) -> Floats:
        """Return the out-of-fold E[loss | W, Z] on all the rows, learned from the source's."""
        table, samples = self.table, self.samples
        if self.columns.prediction.columns and (predictions := self.predictions()) is not None:
            table += as_table(predictions)
        # A large source learns about as well from two thirds of its rows, at half the cost.
        folds = min(self.learning.folds, 3) if samples.source.stop > _MANY_ROWS else self.learning.folds
        return cross_predict(
            Encoder.fit(table).encode(table),
            samples.join(self.losses.values, 0),
            samples.folds(replace(self.learning, folds=folds)),
            train_on=~samples.is_target,
            **self.learning.options(samples),
        ).clip(*self.losses.range)
