"""The law of the conditional loss given Z, from which every size's threshold follows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from stability.arrays import Ints
from stability.nuisance.bias import Bias
from stability.nuisance.cells import Cells
from stability.nuisance.conditional_loss import ConditionalLoss, KnownLoss, LearnedLoss, Rows
from stability.nuisance.label_loss import LabelLoss
from stability.nuisance.law.base import Distributions, Law, Placement
from stability.nuisance.law.enumerated import EnumeratedLaw, LabelLaw, MutableValues, has_few_values
from stability.nuisance.law.location_scale import LocationScaleLaw
from stability.nuisance.law.stratified import StratifiedLaw

__all__ = ["Distributions", "Law", "Placement", "fit_law", "has_few_values", "law_maker"]

_FEWEST_ROWS_A_STRATUM = 120
_ENOUGH_ROWS = 30_000


class _WithBias:
    def __init__(self, law: Law, bias: Bias) -> None:
        self.law, self.bias, self.method, self.flexibility = law, bias, law.method, law.flexibility

    def place(self, rows: Rows) -> Placement:
        return self.law.place(self.bias.add_to(rows))


def fit_law(rows: Rows, train: Ints, held_out: Ints, *, loss_is_known: bool, learner: Any, seed: int) -> Law:
    """Learn μ from the training rows, then its law given Z as exactly as can be."""
    if rows.errors is not None:
        bias = Bias(rows, train, seed, only_label_moves=loss_is_known)
        law = fit_law(
            bias.add_to(rows), train, held_out, loss_is_known=loss_is_known, learner=learner, seed=seed
        )
        return _WithBias(law, bias)
    if loss_is_known and not _has_strata(rows, train):
        if rows.class_losses is not None:
            return LabelLaw(rows, train, seed)
        loss_is_known = not has_few_values(rows.mutable)  # at other values of W it must be learned
    conditional_loss = _fit_loss(rows, train, loss_is_known, learner, seed)
    law_of = law_maker(rows, train, held_out, loss_is_known=loss_is_known, learner=learner, seed=seed)
    return law_of(conditional_loss)


def law_maker(
    rows: Rows, train: Ints, held_out: Ints, *, loss_is_known: bool, learner: Any, seed: int
) -> Callable[[ConditionalLoss], Law]:
    """Do the part of the work that depends on no μ, and return what fits the law of any."""
    has_strata = _has_strata(rows, train)
    if not has_strata and has_few_values(rows.mutable):
        key = MutableValues, rows.mutable, train.tobytes(), seed  # every model under a shift shares these
        return partial(EnumeratedLaw, rows.immutable.once(key, lambda: MutableValues(rows.take(train), seed)))

    chosen = train
    if learner is not None and not loss_is_known:
        # A learner that overfits spreads its own rows too widely. The law uses no held-out loss.
        chosen = held_out
    elif len(train) > _ENOUGH_ROWS and not loss_is_known:
        share = max(_ENOUGH_ROWS, len(train) // 4) / len(train)
        chosen = train[np.random.default_rng(seed).random(len(train)) < share]
    rows = rows.take(chosen)
    if has_strata:
        return partial(StratifiedLaw, rows, Cells.fit(rows.immutable))
    common = (
        Cells.fit(rows.immutable, fewest_rows=_FEWEST_ROWS_A_STRATUM) if rows.immutable.is_discrete else None
    )
    return partial(LocationScaleLaw, rows, rows.mutable.typical_row(), common, seed)


def _fit_loss(rows: Rows, train: Ints, is_known: bool, learner: Any, seed: int) -> ConditionalLoss:
    if is_known:
        return KnownLoss(rows.loss[train])
    if rows.class_losses is not None and learner is None:
        return LabelLoss(rows, train, seed)
    return LearnedLoss.fit(rows, train, learner, seed)


def _has_strata(rows: Rows, train: Ints) -> bool:
    """Whether Z has one value, or each of its values is a common one."""
    if not rows.immutable.is_discrete:
        return False
    immutable = rows.immutable.take(train)
    return len(Cells.fit(immutable)) <= max(len(Cells.fit(immutable, fewest_rows=_FEWEST_ROWS_A_STRATUM)), 1)
