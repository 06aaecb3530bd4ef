"""The upper limit for a model whose prediction is jagged in W, and is not a feature.

Letting the prediction shift with W can only raise the worst case, and it gives the true one if W
and Z settle the prediction. So the limit moves towards that case as far as they seem to.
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
from stability.nuisance.detail import share_of_detail
from stability.nuisance.encoder import Encoder
from stability.nuisance.law import has_few_values
from stability.shifts import TARGET
from stability.worst_case.evidence import Evidence
from stability.worst_case.limits import Measurement
from stability.worst_case.question import Question
from stability.worst_case.study import Study

_ENOUGH_ROWS = 8_000
_LEAST_SHARE = 0.1
_LIKELY = 0.5
_CLEAR_RISE = 3


@dataclass(frozen=True)
class Allowance:
    """A worst case in which the prediction shifts too, and the share of the way to go towards it."""

    revealed: Measurement
    share: float

    def moved(self, limit: Floats, revealed_limit: Floats) -> Floats:
        """Return an upper limit, raised by its share of the way to the other."""
        further = np.subtract(revealed_limit, limit, out=np.zeros_like(limit), where=revealed_limit > limit)
        return limit + self.share * further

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
    # In these cases the threshold cannot follow the prediction's detail in Z, and the estimate overshoots.
    holds_label_and_more = TARGET in columns.immutable_keys and len(columns.immutable_keys) > 1
    if holds_label_and_more or (not only_label_moves and _has_few_values(columns.mutable)):
        return ""
    return (
        " If those columns hold all the model's inputs, get a closer estimate by giving the model itself, or "
        f"by listing the prediction's column with the {'immutable' if only_label_moves else 'mutable'} ones."
    )


def _has_few_values(table: Table) -> bool:
    return has_few_values(Encoder.fit(table).encode(table))


def jagged_shares(study: Study, questions: Sequence[Question]) -> list[float]:
    """Return how far each question's limit must move, or zero where it is too little for a second fit."""
    sample, seed = study.source.sample, study.settings.seed
    if all(losses.prediction is None for losses in sample.losses.values()):
        return [0.0] * len(questions)
    if len(sample) > _ENOUGH_ROWS:
        sample = sample.take(np.random.default_rng(seed).choice(len(sample), _ENOUGH_ROWS, replace=False))
    calls = [(question, sample, seed) for question in questions]
    shares = replace(study.settings.workers, progress=False).run(_largest_share, calls, "", len(calls))
    return [share if share >= _LEAST_SHARE else 0.0 for share in shares]


def _largest_share(question: Question, sample: Batch, seed: int) -> float:
    return max(_share(Question(model, question.shift), sample, seed) for model in question.models)


def _share(question: Question, sample: Batch, seed: int) -> float:
    columns, prediction = question.columns(sample), question.losses(sample).prediction
    is_joint = columns.loss_is_known and not columns.immutable.columns
    if prediction is None or is_joint or columns.prediction_is_immutable:
        return 0.0
    is_settled = bool(columns.prediction.columns)
    if is_settled and not _has_few_values(columns.mutable):
        return 0.0  # it is a feature already
    w = _without_label(columns.mutable, columns.mutable_keys)
    z = _without_label(columns.immutable, columns.immutable_keys)
    if TARGET in columns.mutable_keys:
        w, z = Table((), len(sample)), w + z
    return share_of_detail(w, z, _one_number(prediction), sample.groups, seed, is_settled=is_settled)


def _without_label(table: Table, keys: Sequence[Hashable]) -> Table:
    return replace(table, columns=tuple(compress(table.columns, (key is not TARGET for key in keys))))


def _one_number(prediction: Prediction) -> Floats:
    if prediction.kind == "values":
        return prediction.values.clip(*np.quantile(prediction.values, [0.002, 0.998]))  # type: ignore[no-any-return]
    if prediction.kind == "labels":
        return np.asarray(prediction.values != np.bincount(prediction.values).argmax(), float)
    return prediction.values[:, -1 if prediction.is_binary else prediction.values.var(axis=0).argmax()]
