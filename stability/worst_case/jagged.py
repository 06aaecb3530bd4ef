"""The upper limit for a model whose prediction is jagged.

Without the prediction as a feature, the selectors miss its detail in W and find too mild a case.
With it, they also use its detail in Z or in other columns, which may not shift, and find too harsh
a one. Where neither can be ruled out, the first gives the estimate and the upper limit moves towards
the second.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from stability.arrays import Floats
from stability.inputs.batches import Batch
from stability.inputs.predictions import Prediction
from stability.inputs.table import Table
from stability.nuisance.detail import measure_detail
from stability.nuisance.encoder import Encoder
from stability.nuisance.law import has_few_values
from stability.shifts import TARGET
from stability.worst_case.evidence import Evidence
from stability.worst_case.limits import Measurement, excess_over
from stability.worst_case.question import Question
from stability.worst_case.study import Study

_ENOUGH_ROWS = 8_000
_LEAST_SHARE = 0.1
_LEAST_PART = 0.25
_MOSTLY_MUTABLE = 0.65
_LIKELY = 0.5
_CLEAR_RISE = 3


@dataclass(frozen=True)
class Allowance:
    """A worst case in which the prediction shifts too, and the share of the way to go towards it."""

    revealed: Measurement
    share: float

    def moved(self, limit: Floats, revealed_limit: Floats) -> Floats:
        """Return an upper limit, raised by its share of the way to the other."""
        return limit + self.share * excess_over(limit, revealed_limit)

    def doubts(self, own: Evidence, question: Question, sample: Batch) -> list[str]:
        rise = self.share * (self.revealed.evidence.mean - own.mean)
        if self.share < _LIKELY or not (rise > _CLEAR_RISE * own.std_error + 1e-9).any():
            return []
        return [
            "The prediction varies with the shift's columns in finer detail than the losses can teach, so "
            "the true worst case may lie far from the estimate, and the interval is wider to allow for it."
            + _advice(question, sample)
        ]


def _advice(question: Question, sample: Batch) -> str:
    """Say how to make the prediction a feature, where that can be done and helps."""
    predictions = [sample.losses[model].prediction for model in question.models]
    columns = question.columns(sample)
    only_label_moves = columns.mutable_keys == (TARGET,)
    if all(each is None or each.inputs is not None for each in predictions):
        return ""
    # In these cases the prediction may not serve as a feature anyway.
    holds_inputs = any(key is not TARGET for key in columns.immutable_keys)
    if not only_label_moves and (holds_inputs or _has_few_values(columns.mutable)):
        return ""
    return (
        " If those columns hold all the model's inputs, get a closer estimate by giving the model itself, or "
        f"by listing the prediction's column with the {'immutable' if only_label_moves else 'mutable'} ones."
    )


def _has_few_values(table: Table) -> bool:
    return has_few_values(Encoder.fit(table).encode(table))


def allow_for_detail(study: Study, questions: Sequence[Question]) -> list[tuple[Question, float]]:
    """Return each question as it should be fitted, and its share of the way. Zero needs no second fit."""
    sample, seed = study.source.sample, study.settings.seed
    if all(losses.prediction is None for losses in sample.losses.values()):
        return [(question, 0.0) for question in questions]
    if len(sample) > _ENOUGH_ROWS:
        sample = sample.take(np.random.default_rng(seed).choice(len(sample), _ENOUGH_ROWS, replace=False))
    calls = [(question, sample, seed) for question in questions]
    return list(replace(study.settings.workers, progress=False).run(_allow, calls, "", len(calls)))


def _allow(question: Question, sample: Batch, seed: int) -> tuple[Question, float]:
    found = [_judge(Question(model, question.shift), sample, seed) for model in question.models]
    if any(overshoots for overshoots, _ in found):
        question = replace(question, reveals=False)
    share = max(share for _, share in found)
    return question, share if share >= _LEAST_SHARE else 0.0


def _judge(question: Question, sample: Batch, seed: int) -> tuple[bool, float]:
    """Return whether one model's prediction must be given up as a feature, and its share of the way."""
    columns, losses = question.columns(sample), question.losses(sample)
    is_joint = columns.loss_is_known and not columns.immutable.columns
    if losses.prediction is None or is_joint or columns.prediction_is_immutable:
        return False, 0.0
    w = _without_label(columns.mutable, columns.mutable_keys)
    z = _without_label(columns.immutable, columns.immutable_keys)
    is_settled = bool(columns.prediction.columns)
    is_feature = is_settled and not _has_few_values(columns.mutable)
    if is_feature and not z.columns:
        return False, 0.0
    detail = measure_detail(w, z, _one_number(losses.prediction), sample.groups, seed)
    # A label that moves can use all of the prediction. A rise goes as a spread does, and not as a variance.
    part = 1.0 if TARGET in columns.mutable_keys else np.clip(1.25 * max(detail.moved) ** 0.5, _LEAST_PART, 1)
    if not is_feature:
        return False, float(part * (1.0 if is_settled and detail.settled else detail.settled))
    is_rough = detail.can_lie_in_z and (not detail.is_smooth or losses.name == "zero_one")
    # Noise in the label hides a small overshoot, and a known loss has none.
    overshoots = is_rough and (columns.loss_is_known or detail.moved[not detail.is_smooth] < _MOSTLY_MUTABLE)
    return overshoots, float(part * overshoots)


def _without_label(table: Table, keys: Sequence[Hashable]) -> Table:
    return replace(table, columns=tuple(compress(table.columns, (key is not TARGET for key in keys))))


def _one_number(prediction: Prediction) -> Floats:
    if prediction.kind == "values":
        return prediction.values.clip(*np.quantile(prediction.values, [0.002, 0.998]))  # type: ignore[no-any-return]
    if prediction.kind == "labels":
        return np.asarray(prediction.values != np.bincount(prediction.values).argmax(), float)
    return prediction.values[:, -1 if prediction.is_binary else prediction.values.var(axis=0).argmax()]
