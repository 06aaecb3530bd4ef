"""Turns scores into a result that says what it rests on."""

from __future__ import annotations

import numpy as np

from stability.nuisance.ratio.samples import effective_size
from stability.nuisance.ratio.weights import widening
from stability.observed.problem import Problem, is_label_shift
from stability.observed.results import TargetRisk
from stability.observed.scores import Caution
from stability.observed.weighting import Transfer
from stability.shifts import Shift

# The score is blind to the product of the two learners' errors, which is small but not zero.
_LEARNED_STRETCH = 1.1


def state(
    problem: Problem, transfer: Transfer, confidence_level: float, quantity: str = "risk"
) -> TargetRisk:
    """Return the result for the target's risk, or for a "total", "covariate" or "concept" change in it."""
    samples, losses, scores = problem.samples, problem.losses, transfer.scores
    lowest, highest = losses.range
    is_weighted = quantity != "total"
    stretch = _LEARNED_STRETCH if is_weighted and transfer.weights_from == "classifier" else 1.0
    unseen = _unseen(problem, transfer, quantity, confidence_level)
    found = scores.summarise(losses.range, Caution(confidence_level, stretch, unseen))
    if transfer.point is not None:
        found = found.moved_to(transfer.point)
    found = (
        found.within(lowest, highest)
        if quantity == "risk"
        else found.within(lowest - highest, highest - lowest)
    )
    unknown = min(abs(samples.total(scores.unknown)), 1.0)
    doubts = [*losses.warnings, *problem.columns.warnings, *transfer.doubts]
    if scores.unknown.any():
        doubts.append(widening(unknown, transfer.cap, losses.range))
    return TargetRisk(
        quantity=quantity,
        loss=losses.name,
        **vars(found),
        confidence_level=confidence_level,
        unknown=unknown,
        source_risk=float(np.average(losses.values, weights=problem.source.weight)),
        method=transfer.method if is_weighted else "target_labels",
        weights_from=transfer.weights_from if is_weighted else "none",
        clipped_at=transfer.cap if is_weighted and np.isfinite(transfer.cap) else None,
        assumption=_assumption(problem, transfer, quantity),
        columns=problem.columns.mutable_names + problem.columns.immutable_names,
        n_source=problem.source.n_rows,
        n_target=problem.target.n_rows,
        diagnostics=transfer.diagnostics,
        warnings=tuple(dict.fromkeys(doubts)),
        weights=transfer.weights,
    )


def _unseen(problem: Problem, transfer: Transfer, quantity: str, confidence_level: float) -> float:
    """Return the rate of a 0–1 loss that the rows could well have shown no case of."""
    losses, weight = problem.losses, problem.samples.weight
    if not np.isin(losses.values, losses.range).all():
        return 0.0
    source_rows = effective_size(
        weight[problem.samples.source] * (1 if quantity == "total" else transfer.weights)
    )
    target_rows = effective_size(weight[problem.samples.target])
    if transfer.method == "target_labels":
        source_rows = target_rows
    rows = source_rows if quantity in ("risk", "covariate") else min(source_rows, target_rows)
    width = losses.range[1] - losses.range[0]
    return width * (1 - ((1 - confidence_level) / 2) ** (1 / rows)) if rows else 0.0


def _assumption(problem: Problem, transfer: Transfer, quantity: str) -> str:
    if quantity == "total" or transfer.method == "target_labels":
        return "The rows are random samples of their sites. Nothing is assumed about the shift."
    if quantity != "risk":
        return (
            "The rows are random samples of their sites. A cause of the label that is in none of the "
            "weighted columns, and that differs between the sites, counts as a change of concept."
        )
    if is_label_shift(problem.shift, problem.columns):
        shared = "Label shift: the law of the inputs given the label, P(X | Y), is the same at both sites."
    elif problem.shift == Shift.covariate():
        shared = (
            "Covariate shift: the law of the label given the inputs, P(Y | X), is the same at both sites. "
            "Only target labels can check that."
        )
    else:
        shared = "Given the weighted columns, the law of everything else is the same at both sites."
    return shared + (
        " The given weights are the true density ratio." if transfer.weights_from == "given" else ""
    )
