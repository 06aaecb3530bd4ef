"""Checks on the arguments that solving and training share."""

from __future__ import annotations

from typing import Any

import numpy as np

from stability.arrays import Floats
from stability.errors import InputError
from stability.inputs.evaluation import EvaluationSet
from stability.inputs.frames import Frame
from stability.sets import UncertaintySet


def check_set(within: Any) -> UncertaintySet:
    if not isinstance(within, UncertaintySet):
        raise InputError(f"within must be a set, such as ChiSquare(0.1), not {within!r:.80}.")
    return within


def bare_rows(count: int, role: str, *, sample_weight: Any = None, groups: Any = None) -> EvaluationSet:
    """Return rows without features, against which vectors can be checked."""
    frame = Frame(np.broadcast_to(0.0, (count, 1)), role)
    return EvaluationSet(frame, sample_weight=sample_weight, groups=groups)


def masses_of(weight: Floats | None, count: int) -> Floats:
    """Return each row's share of the weight."""
    return np.full(count, 1 / count) if weight is None else weight / weight.sum()
