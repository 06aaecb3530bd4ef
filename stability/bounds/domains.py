"""The source and the target of a bound. Bounds that share them read and score the rows once."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from stability.arrays import Ints
from stability.distances.samples import MIN_PERMUTATIONS, Samples, read_samples
from stability.errors import InputError
from stability.inputs.evaluation import EvaluationSet
from stability.inputs.frames import Frame, is_name
from stability.inputs.losses import Losses


class NotApplicable(InputError):
    """The inputs are sound, but this bound does not hold for them or cannot be computed from them."""


class Domains:
    """A model and two checked samples. `labelled` lists the target rows that have labels."""

    def __init__(
        self,
        model: Any,
        X: Any,
        y: Any,
        X_target: Any,
        y_target: Any,
        *,
        labelled: Any = None,
        columns: Sequence[Any] | None = None,
        loss_range: Any = None,
        pos_label: Any = None,
        cutoff: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self.model, self.y, self.random_state = model, y, random_state
        self.columns = [columns] if is_name(columns) else columns
        self.source, self.target = EvaluationSet(X, y), Frame(X_target, "X_target")
        self.scoring = {"pos_label": pos_label, "cutoff": cutoff, "loss_range": loss_range}
        self.is_partly_labelled = labelled is not None
        self.labelled, self.target_labels = self._read_labels(y_target, labelled)
        self._losses: dict[tuple[Any, bool], Losses] = {}
        self._samples: dict[tuple[Any, ...], Samples] = {}

    def losses(self, loss: Any, *, target: bool) -> Losses:
        """Return the model's losses on one sample."""
        key = (loss if isinstance(loss, str) else id(loss), target)
        if key not in self._losses:
            self._losses[key] = self.score(self.model, loss, target=target)
        return self._losses[key]

    def score(self, model: Any, loss: Any, *, target: bool) -> Losses:
        """Score one sample. In the target all predictions are real, but only the `labelled` rows' losses."""
        for_source, for_target = split_model(model)
        if not target:
            return self.source.score(for_source, loss=loss, **self.scoring)
        predicts = callable(model) or hasattr(model, "predict") or hasattr(model, "predict_proba")
        if for_target is model and not predicts and not is_name(model):
            raise NotApplicable(
                "This bound needs predictions for the target too. Pass the model, or the pair "
                "(predictions for X, predictions for X_target)."
            )
        labels = self.target_labels
        if labels is None:
            prediction = self.losses(loss, target=False).prediction
            assert prediction is not None
            labels = np.resize(np.array(prediction.classes), self.target.n_rows)
        return EvaluationSet(self.target, labels).score(for_target, loss=loss, **self.scoring)

    def samples(self, keys: Sequence[Any]) -> Samples:
        """Return these columns, pooled. Each caller gets the same random draws, whoever came before."""
        if (key := tuple(keys)) not in self._samples:
            self._samples[key] = read_samples(
                self.source.frame, self.target, keys, None, MIN_PERMUTATIONS, self.random_state
            )
        pooled = self._samples[key]
        return replace(pooled, rng=deepcopy(pooled.rng))

    def _read_labels(self, y_target: Any, labelled: Any) -> tuple[Ints, Any]:
        if y_target is None:
            if labelled is not None:
                raise InputError("labelled marks the target rows that have labels, so it needs y_target.")
            return np.arange(0), None
        if labelled is None:
            self.target.vector(y_target, "y_target")
            return np.arange(self.target.n_rows), y_target
        mask = np.asarray(self.target.aligned(labelled, "labelled"))
        if mask.dtype != bool or mask.ndim != 1 or not mask.any():
            raise InputError("labelled must be True or False for each target row, and True for some.")
        rows = np.flatnonzero(mask)
        given = np.asarray(Frame(rows, "X_target[labelled]").vector(y_target, "y_target"))
        # Scoring wants a label on every row, so the other rows borrow one. Their losses are never read.
        labels = np.resize(given, self.target.n_rows)
        labels[rows] = given
        return rows, labels


def split_model(model: Any) -> tuple[Any, Any]:
    """Return what predicts for the source and what predicts for the target."""
    is_pair = isinstance(model, tuple) and len(model) == 2 and all(np.ndim(part) for part in model)
    return model if is_pair else (model, model)
