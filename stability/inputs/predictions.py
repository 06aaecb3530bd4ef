"""A model's prediction, matched to the true labels."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from stability.arrays import Bools, Floats, Ints
from stability.errors import InputError
from stability.inputs.table import Column

_EDGE = 1e-4

Need = Literal["probabilities", "labels", "values"]


@dataclass(frozen=True)
class Prediction:
    """A model's output, matched to the true labels.

    Attributes
    ----------
    values : ndarray
        Shape (n,) for values and for codes into `classes`; (n, classes) for probabilities.
    inputs : tuple or None
        The columns that the prediction is known to depend on alone.
    actual : ndarray or None
        The true label as codes into `classes`. None for regression.
    positive : int or None
        The code of the positive class. None where the labels do not say and `pos_label` was not given.
    precision : float
        The machine epsilon of the probabilities as the model gave them.
    """

    values: NDArray[Any]
    kind: Need
    classes: tuple[Any, ...] = ()
    inputs: tuple[Hashable, ...] | None = None
    actual: Ints | None = None
    positive: int | None = None
    cutoff: float = 0.5
    precision: float = float(np.finfo(np.float64).eps)
    warnings: tuple[str, ...] = ()

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    def predicted(self) -> Ints:
        """Return the code of each predicted class. Of two, the positive needs a score above the cutoff."""
        if self.kind != "probabilities":
            return self.values
        if not self.is_binary:
            return self.values.argmax(axis=1)
        positive = 1 if self.positive is None and self.cutoff == 0.5 else self.positive_code()
        return np.where(self.values[:, positive] > self.cutoff, positive, 1 - positive)

    def actual_positive(self) -> Bools:
        return np.asarray(self.actual == self.positive_code())

    def predicted_positive(self) -> Bools:
        return self.predicted() == self.positive_code()

    def positive_score(self) -> Floats:
        """Return the positive class's probability, or 0 and 1 for a model that gives labels alone."""
        if self.kind == "probabilities":
            return self.values[:, self.positive_code()]
        return self.predicted_positive().astype(np.float64)

    def columns(self) -> tuple[Column, ...]:
        """Return the prediction as features for a learner."""
        if self.kind != "probabilities":
            return (Column("prediction", "number", self.values.astype(np.float64, copy=False)),)
        codes = [1] if self.is_binary else range(len(self.classes))
        scores = self.values[:, codes]
        # Log odds, in which the label's chance is near linear. Scores outside [0, 1] keep their order.
        inside = scores.clip(_EDGE, 1 - _EDGE)
        scores = np.log(inside / (1 - inside)) + (scores - inside)
        return tuple(
            Column(f"P({self.classes[code]})", "number", line)
            for code, line in zip(codes, scores.T, strict=True)
        )

    def is_copied_by(self, column: Column) -> bool:
        """Whether a column holds this very prediction: a value, or the chance of one of two classes."""
        is_one_number = self.kind == "values" or (self.kind == "probabilities" and self.is_binary)
        if column.kind != "number" or not is_one_number:
            return False
        return any(
            all(np.array_equal(line[rows], column.values[rows]) for rows in (slice(64), slice(None)))
            for line in np.atleast_2d(self.values.T)
        )

    def positive_code(self) -> int:
        if self.kind == "values":
            raise InputError("This needs a classifier, but the model predicts values.")
        if self.positive is None:
            raise ask_for_pos_label(self.classes)
        return self.positive


def ask_for_pos_label(classes: tuple[Any, ...]) -> InputError:
    return InputError(
        f"The classes are {list(classes[:12])}. Pass pos_label to say which is the positive one."
    )
