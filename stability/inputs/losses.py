"""The loss of each row, from a prediction or as the user gives it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from stability.arrays import Floats
from stability.errors import InputError, suggestion
from stability.inputs.columns import refuse_rows
from stability.inputs.formulas import NEEDS, best_constant, classifier_losses, errors
from stability.inputs.frames import Frame
from stability.inputs.labels import Label
from stability.inputs.models import Output
from stability.inputs.outputs import one_or_more_columns
from stability.inputs.predictions import Prediction

_DEFAULTS = {"probabilities": "brier", "labels": "zero_one", "values": "squared_error"}
_CLIPPED = "probabilities of 0 or 1 were clipped"


@dataclass(frozen=True)
class Losses:
    """Each row's loss. `range` is infinite where unknown; `baseline` is that of the best constant.

    `constant` is that best constant: a value, or the share of each class. `clipped` counts the
    probabilities that the log loss clipped, and those among them that ruled out the true class.
    `error` is a regression's label less its prediction.
    """

    values: Floats
    name: str
    range: tuple[float, float]
    prediction: Prediction | None = None
    baseline: Floats | None = None
    warnings: tuple[str, ...] = ()
    constant: tuple[float, ...] = ()
    clipped: tuple[int, int] = (0, 0)
    error: Floats | None = None

    def with_clipped(self, count: int, ruled_out: int) -> Losses:
        """Return these losses with another count of clipped probabilities, and its warning."""
        doubts = [doubt for doubt in self.warnings if _CLIPPED not in doubt]
        if count and self.prediction:
            floor = self.prediction.precision
            doubts.append(
                f"{count:,} {_CLIPPED} by {floor:.2g} to keep the log loss finite. In {ruled_out:,} of those "
                f"rows the model ruled out the true class, at a loss of {-math.log(floor):.1f} each."
            )
        return replace(self, clipped=(count, ruled_out), warnings=tuple(doubts))

    def by_class(self) -> Floats | None:
        """Return the loss that each row would have with each label, for a named loss of a classifier."""
        prediction = self.prediction
        if prediction is None or prediction.kind == "values" or self.name not in NEEDS:
            return None
        rows, shares = len(self.values), np.array(self.constant)
        supposed = (
            replace(prediction, actual=np.full(rows, code)) for code in range(len(prediction.classes))
        )
        return np.column_stack([classifier_losses(each, self.name, shares).values for each in supposed])

    def within(self, loss_range: Any) -> Losses:
        """Return these losses with the range that the user declares, which they must respect."""
        if loss_range is None:
            return self
        try:
            low, high = loss_range
            low, high = float(-math.inf if low is None else low), float(math.inf if high is None else high)
        except (TypeError, ValueError):
            low = high = math.nan
        if not low < high:
            raise InputError(f"loss_range must be two numbers, the lower first, not {loss_range!r}.")
        found = f"The losses run from {self.values.min():.6g} to {self.values.max():.6g}."
        outside = (self.values < low) | (self.values > high)
        refuse_rows(outside, "The loss", f"outside loss_range=({low:g}, {high:g})", found)
        return replace(self, range=(low, high))


def given_losses(values: Floats) -> Losses:
    is_zero_one = all(((part == 0) | (part == 1)).all() for part in (values[:64], values))
    return Losses(values, "custom", (0.0, 1.0) if is_zero_one else (-math.inf, math.inf))


def check_settings(loss: Any, cutoff: Any) -> None:
    if not (loss is None or callable(loss) or (isinstance(loss, str) and loss in NEEDS)):
        shown = repr(loss) if isinstance(loss, str) else f"of type {type(loss).__name__}"
        raise InputError(f"There is no loss {shown}. {suggestion(loss, NEEDS)}")
    if not isinstance(cutoff, Real) or not math.isfinite(cutoff):
        raise InputError(f"cutoff must be a number, not {cutoff!r}.")


def named_losses(
    prediction: Prediction,
    label: Label,
    name: str | None,
    weight: Floats | None,
    constant: tuple[float, ...] = (),
) -> Losses:
    """Return a named loss. The best `constant` is worked out from these rows unless it is given."""
    name = name or _DEFAULTS[prediction.kind]
    constant = constant or best_constant(name, prediction, label, weight)
    if prediction.kind == "values":
        assert label.numbers is not None
        found = errors(name, label.numbers, prediction.values, constant[0], math.inf)
    else:
        shares = np.pad(constant, (0, max(len(prediction.classes) - len(constant), 0)))
        found = classifier_losses(prediction, name, shares)
    doubts = prediction.warnings + found.warnings
    losses = Losses(found.values, name, (0.0, found.highest), prediction, found.baseline, doubts, constant)
    return replace(losses, error=_error(prediction, label)).with_clipped(*found.clipped)


def custom_losses(
    loss: Callable[[Any, Any], Any], output: Output, frame: Frame, label: Label, prediction: Prediction | None
) -> Losses:
    """Apply the user's function. It sees what the model returned, or a binary classifier's positive score."""
    if prediction and output.classes and prediction.kind == "probabilities" and prediction.is_binary:
        given = prediction.values[:, 1 if prediction.positive is None else prediction.positive].copy()
    else:
        columns = one_or_more_columns(output, frame)
        given = columns.as_given() if isinstance(columns, Label) else np.array(columns)
    values = loss(label.as_given(), given)
    if np.ndim(values) == 0:
        raise InputError("The loss function returned one value. It must return the loss of each row.")
    losses = given_losses(frame.numbers(values, "The loss"))
    return replace(losses, prediction=prediction, error=_error(prediction, label))


def _error(prediction: Prediction | None, label: Label) -> Floats | None:
    if prediction is None or prediction.kind != "values" or label.numbers is None:
        return None
    return np.asarray(label.numbers - prediction.values)
