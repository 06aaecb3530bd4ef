"""One checked set of rows, shared by every model and every shift."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stability.arrays import Floats, Ints
from stability.errors import InputError
from stability.inputs.columns import factorise, is_missing, refuse_rows
from stability.inputs.formulas import NEEDS
from stability.inputs.frames import Frame, is_name
from stability.inputs.labels import Label
from stability.inputs.losses import Losses, check_settings, custom_losses, given_losses, named_losses
from stability.inputs.models import Output, call_model
from stability.inputs.outputs import interpret, interpret_like
from stability.inputs.predictions import Prediction
from stability.inputs.shift_columns import ShiftColumns, check_columns
from stability.inputs.shift_keys import ShiftKeys
from stability.inputs.table import Column, Table
from stability.shifts import TARGET, Missing, Shift


class EvaluationSet:
    """Rows with their labels, groups and weights, each of which is a vector or the name of a column."""

    def __init__(
        self, X: Any, y: Any = None, *, groups: Any = None, sample_weight: Any = None, is_part: bool = False
    ) -> None:
        self.frame = X if isinstance(X, Frame) else Frame(X)
        self.n_rows = self.frame.n_rows
        roles = {"y": y, "groups": groups, "sample_weight": sample_weight}
        self.reserved: dict[Hashable, str] = {key: role for role, key in roles.items() if is_name(key)}
        self._made: dict[Hashable, Column] = {}  # models that share a column share its encoding too
        self._label_key = y if is_name(y) else TARGET
        self._label = None if y is None else Label(self._label_name(y), self.frame.vector(y, "y"))
        self.weight = None if sample_weight is None else self._checked_weight(sample_weight, is_part)
        self.groups: Ints | None = (
            None if groups is None else factorise(self.frame.vector(groups, "groups"))[0]
        )

    @property
    def label(self) -> Column | None:
        """The label as it looks without a model: a category for classes, and a number for regression."""
        if self._label is None:
            return None
        return self._label.column(as_classes=self._label.looks_like_classes)

    def predict(
        self, model: Any, *, loss: str | None = None, pos_label: Any = None, cutoff: float = 0.5
    ) -> Prediction:
        """Return a model's prediction, read as the named loss would read it."""
        check_settings(loss, cutoff)
        label, output = self._call(model)
        return interpret(output, self.frame, label, NEEDS[loss] if loss else None, pos_label, cutoff)

    def score(
        self,
        model: Any,
        *,
        loss: Any = None,
        pos_label: Any = None,
        cutoff: float = 0.5,
        loss_range: Any = None,
    ) -> Losses:
        """Return a model's loss on each row."""
        check_settings(loss, cutoff)
        label, output = self._call(model)
        if not callable(loss):
            prediction = interpret(output, self.frame, label, NEEDS.get(loss), pos_label, cutoff)
            return named_losses(prediction, label, loss, self.weight).within(loss_range)
        try:
            understood = interpret(output, self.frame, label, None, pos_label, cutoff)
        except InputError:
            if output.classes is not None or pos_label is not None:
                raise
            understood = None  # quantiles, say, which only the user's function can read
        return custom_losses(loss, output, self.frame, label, understood).within(loss_range)

    def score_like(self, reference: Losses, model: Any, loss: Any, loss_range: Any) -> Losses:
        """Return a model's losses on one part of the data, as they were defined on another."""
        label, output = self._call(model)
        prediction = reference.prediction and interpret_like(reference.prediction, output, self.frame, label)
        if callable(loss) or prediction is None:
            return custom_losses(loss, output, self.frame, label, prediction).within(loss_range)
        return named_losses(prediction, label, reference.name, None, reference.constant).within(loss_range)

    def given(self, losses: Any, *, loss_range: Any = None) -> Losses:
        """Return losses that the user worked out."""
        if is_name(losses):
            self.reserved[losses] = "the loss"
        return given_losses(self.frame.numbers(losses, "The loss")).within(loss_range)

    def resolve(
        self, shift: Shift, losses: Losses | None = None, rivals: Iterable[Losses] = ()
    ) -> ShiftColumns:
        """Return the columns that a shift stands for, given the model behind these losses.

        `rivals` are all the models of a comparison. To face one shift, they pool their inputs.
        """
        if not isinstance(shift, Shift):
            raise InputError(f"shift must be a Shift, such as Shift(mutable=['age']), not {shift!r:.80}.")
        prediction = losses.prediction if losses else None
        inputs = prediction.inputs if prediction else None
        named = [each.prediction.inputs if each and each.prediction else None for each in rivals] or [inputs]
        keys = ShiftKeys(self.frame, self._label, self._label_key, self.reserved)
        mutable, immutable, doubts = keys.of(shift, named)
        w, z = self.table(mutable, prediction), self.table(immutable, prediction)
        if not shift.is_joint:
            doubts += check_columns(mutable, w, z, self.groups)

        held = dict(zip([*immutable, *mutable], (z + w).columns, strict=True))
        if prediction and inputs is None:
            inputs = next(((key,) for key, column in held.items() if prediction.is_copied_by(column)), None)
        holds_inputs = inputs is not None and held.keys() >= set(inputs)
        # The user's own loss function may look at more than the label and the prediction.
        is_named_loss = losses is not None and losses.name in NEEDS
        return ShiftColumns(
            mutable=w,
            immutable=z,
            mutable_names=w.names,
            immutable_names=z.names,
            prediction=Table(prediction.columns() if prediction and holds_inputs else (), self.n_rows),
            prediction_is_immutable=inputs is not None and set(immutable).issuperset(inputs),
            loss_is_known=shift.is_joint or (holds_inputs and TARGET in held and is_named_loss),
            warnings=tuple(doubts),
            mutable_keys=tuple(mutable),
            immutable_keys=tuple(immutable),
        )

    def resolve_like(self, reference: ShiftColumns, losses: Losses) -> ShiftColumns:
        """Return the reference's columns for one part of the data, with the same codes."""

        def alike(keys: Sequence[Hashable], table: Table) -> Table:
            pairs = zip(keys, table.columns, strict=True)
            columns = (
                self._column(key, other.kind == "category").recoded_like(other) for key, other in pairs
            )
            return Table(tuple(columns), self.n_rows)

        prediction = losses.prediction if reference.prediction.columns else None
        return replace(
            reference,
            mutable=alike(reference.mutable_keys, reference.mutable),
            immutable=alike(reference.immutable_keys, reference.immutable),
            prediction=Table(prediction.columns() if prediction else (), self.n_rows),
        )

    def table(self, keys: Sequence[Hashable], prediction: Prediction | None = None) -> Table:
        """Return columns by name, with `TARGET` and `Missing` among them."""
        as_classes = False
        if TARGET in keys and (label := self._label):
            is_plain = label.looks_like_classes if prediction is None else label.has_at_most(2)
            as_classes = is_plain or (prediction is not None and prediction.kind != "values")
        return Table(tuple(self._column(key, as_classes) for key in keys), self.n_rows)

    def _call(self, model: Any) -> tuple[Label, Output]:
        return self._required_label("Scoring a model"), call_model(model, self.frame, list(self.reserved))

    def _column(self, key: Hashable, label_as_classes: bool) -> Column:
        if key is TARGET:
            label = self._required_label("A shift that names the label")
            return self._made.setdefault((key, label_as_classes), label.column(as_classes=label_as_classes))
        if not isinstance(key, Missing):
            return self.frame.column(key)
        if key not in self._made:
            codes = is_missing(self.frame.cells(key.column)).astype(np.int32)
            self._made[key] = Column(
                f"Missing({key.column})", "category", codes, ("measured", "not measured")
            )
        return self._made[key]

    def _label_name(self, y: Any) -> str:
        name = y if is_name(y) else getattr(y, "name", None)
        return str(name) if is_name(name) and name != "" else "label"

    def _required_label(self, purpose: str) -> Label:
        if self._label is None:
            raise InputError(f"{purpose} needs the labels, y.")
        return self._label

    def _checked_weight(self, sample_weight: Any, is_part: bool) -> Floats:
        weight = self.frame.numbers(sample_weight, "sample_weight")
        refuse_rows(weight < 0, "sample_weight", "negative")
        if not (is_part or weight.any()):
            raise InputError("sample_weight is zero in every row.")
        return weight
