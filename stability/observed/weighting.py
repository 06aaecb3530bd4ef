"""The ways of carrying the source's losses over to the target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stability.arrays import Bools, Floats
from stability.inference import Moments
from stability.inputs.columns import refuse_rows
from stability.inputs.labels import FEW_CLASSES
from stability.inputs.table import Table
from stability.nuisance.ratio.overlap import Overlap
from stability.nuisance.ratio.tails import tail_shape, weight_cap
from stability.nuisance.ratio.weights import HEAVY_TAIL, Ratio, Reweighting
from stability.observed.diagnostics import MORE_THAN_LABEL_SHIFT, POOR_RATIO, WeightDiagnostics
from stability.observed.label_shift import ClassShares, class_codes, learned_scores
from stability.observed.problem import Problem, as_table, input_columns
from stability.observed.scores import Scores
from stability.shifts import TARGET

METHODS = ("doubly_robust", "plain", "self_normalised", "clipped")
_CLEAR = 4.0  # standard errors


@dataclass(frozen=True)
class Transfer:
    """The target's risk as scores, and how they were made. `point` replaces their own point estimate."""

    scores: Scores
    method: str
    weights_from: str
    weights: Floats
    diagnostics: WeightDiagnostics
    doubts: list[str]
    cap: float = np.inf
    point: float | None = None


def with_learned_weights(problem: Problem, ratio: Ratio, method: str, clip: float | None) -> Transfer:
    samples, losses = problem.samples, problem.losses.values
    reweighting = ratio.reweighting(_cap(method, clip, samples.n_source))
    diagnostics = _diagnose(
        problem, ratio.values[samples.source], problem.table, ratio.outside, ratio.heavy_tail
    )
    # Weighting alone inherits the ratio's error, which only the doubly robust score can measure.
    scores = Scores.doubly_robust(samples, losses, problem.conditional_loss(), reweighting)
    if method != "doubly_robust" and np.isfinite(reweighting.cap):
        method = "clipped"
    point = None
    if method != "doubly_robust":
        left_out = (
            diagnostics.uncovered if method == "clipped" else 1 - _target_mean(problem, reweighting.kept)
        )
        point = _weighted_mean(problem, reweighting.weights, method, left_out)
    doubts = ratio.doubts() + diagnostics.imbalance_doubts(samples, POOR_RATIO)
    return Transfer(
        scores, method, "classifier", reweighting.weights, diagnostics, doubts, reweighting.cap, point
    )


def with_given_weights(problem: Problem, given: Any, method: str, clip: float | None) -> Transfer:
    samples, losses = problem.samples, problem.losses.values
    weights = problem.source.frame.numbers(given, "weights")
    refuse_rows(weights < 0, "weights", "negative")
    if not (weights * samples.weight[samples.source]).any():
        refuse_rows(weights == 0, "weights", "zero", "At least one row must count.")
    # The user's weights say nothing of where the source has no rows, so that is learned here.
    ratio = problem.learn_ratio()
    shape_is_heavy = (
        tail_shape(weights) > 0.5 and weights.max() / weights.mean() > weight_cap(len(weights)) / 4
    )
    heavy = bool(shape_is_heavy or ratio.heavy_tail)
    weights, doubts = _as_ratio(problem, weights, ratio, heavy, quietly=method == "self_normalised")
    diagnostics = _diagnose(problem, weights, problem.table, ratio.outside, heavy)
    doubts += ratio.overlap.doubts(ratio.outside, samples) + diagnostics.imbalance_doubts(
        samples, "The weights may not be the density ratio."
    )

    cap = _cap(method, clip, samples.n_source)
    if heavy:
        # The largest weights have not been seen, but all the weights are known to average 1.
        cap, method = min(cap, weight_cap(samples.n_source)), "clipped"
        used = np.minimum(weights, cap)
        scores = Scores(
            samples, samples.join(used * losses, 0), samples.join(1 - used, 0), np.zeros(len(samples))
        )
        return Transfer(scores, method, "given", used, diagnostics, [*doubts, HEAVY_TAIL], cap)

    weights = weights * ~ratio.outside[samples.source]
    used, kept = np.minimum(weights, cap), ratio.kept_by(weights)
    mean = _weighted_mean(problem, used, "self_normalised", 0)
    if method == "doubly_robust":
        scores = Scores.doubly_robust(samples, losses, problem.conditional_loss(), Reweighting(used, kept))
    elif method == "self_normalised":
        used = used * _target_mean(problem, kept) / (_source_mean(problem, used) or 1)
        scores = Scores.doubly_robust(samples, losses, np.full(len(samples), mean), Reweighting(used, kept))
    else:
        unknown = samples.join(weights - used, 1 - kept)
        scores = Scores(samples, samples.join(used * losses, 0), unknown, samples.join(0, (1 - kept) * mean))
    return Transfer(
        scores, method, "given", used, diagnostics, doubts, cap if weights.max() > cap else np.inf
    )


def with_class_shares(problem: Problem) -> Transfer:
    """Weigh by estimated class shares. The weights have mean 1, and every method gives the same estimate."""
    samples, table = problem.samples, input_columns(problem.source, problem.target, problem.losses)
    label = problem.source.table([TARGET], problem.losses.prediction).columns[0]
    classes, overlap = class_codes(label, samples), Overlap.of(table, samples, problem.learning.n_jobs)
    if (class_scores := problem.class_scores(label)) is None:
        class_scores = learned_scores(table, classes, samples, problem.learning)
    elif np.isin(class_scores, (0, 1)).all() and len(label.levels) <= FEW_CLASSES:
        # Bare labels tell the classes apart less well than probabilities, which can be learned from them.
        ClassShares(classes, samples, class_scores).refuse_singular()
        class_scores = learned_scores(table + as_table(class_scores), classes, samples, problem.learning)
    kept = 1.0 - overlap.rows[samples.target]
    covered = samples.without(overlap.rows) if kept.any() else samples
    shares = ClassShares.estimate(classes, class_scores, covered)
    weights = shares.ratio[classes] * (1 - samples.mean(overlap.rows, samples.target))
    expected = shares.stand_in(problem.losses.values)
    scores = Scores.doubly_robust(samples, problem.losses.values, expected, Reweighting(weights, kept))
    mean = float(shares.by_class(problem.losses.values) @ (shares.ratio * shares.source))
    scores = replace(scores, guess=mean * scores.unknown)
    diagnostics = _diagnose(problem, weights, table, overlap.rows, False)
    doubts = overlap.doubts(overlap.rows, samples) + diagnostics.imbalance_doubts(
        samples, MORE_THAN_LABEL_SHIFT
    )
    return Transfer(scores, "label_shift", "confusion matrix", weights, diagnostics, doubts, point=mean)


def with_target_labels(problem: Problem) -> Transfer:
    """Where W and Z settle the loss, the target's own losses are the answer."""
    samples, table, weights = problem.samples, problem.table, np.ones(problem.samples.n_source)
    scores = Scores.exact(samples, samples.join(0, problem.target_losses().values))
    diagnostics = _diagnose(problem, weights, table, np.zeros(len(samples), bool), False)
    return Transfer(scores, "target_labels", "none", weights, diagnostics, [])


def _diagnose(
    problem: Problem, weights: Floats, table: Table, outside: Bools, heavy: bool
) -> WeightDiagnostics:
    return WeightDiagnostics.of(weights, table, problem.samples, outside, heavy, problem.learning.n_jobs)


def _cap(method: str, clip: float | None, n_source: int) -> float:
    return (clip or weight_cap(n_source)) if method == "clipped" else np.inf


def _source_mean(problem: Problem, values: Floats) -> float:
    return float(np.average(values, weights=problem.source.weight))


def _target_mean(problem: Problem, values: Floats) -> float:
    return float(np.average(values, weights=problem.target.weight))


def _weighted_mean(problem: Problem, weights: Floats, method: str, uncovered: float) -> float:
    """Return the weighted mean loss, with the uncovered part of the target taken to be like the rest."""
    losses, mass = problem.losses.values, _source_mean(problem, weights)
    total = _source_mean(problem, weights * losses)
    normalised = total / mass if mass else _source_mean(problem, losses)
    return normalised if method == "self_normalised" else total + uncovered * normalised


def _as_ratio(
    problem: Problem, weights: Floats, ratio: Ratio, heavy: bool, quietly: bool
) -> tuple[Floats, list[str]]:
    """Rescale weights whose mean shows that they are only proportional to a density ratio."""
    samples = problem.samples
    covered = 1 - samples.mean(ratio.outside, samples.target)
    moments = Moments.of(weights, problem.source.weight, problem.source.groups)
    mean = float(moments.mean[0])
    noise = _CLEAR * np.hypot(moments.std_error[0], np.sqrt(covered * (1 - covered) / problem.target.n_rows))
    # A heavy tail hides mass, so there a small mean is no sign of a wrong scale.
    if mean - noise <= 1 + 1e-9 and (heavy or mean + noise >= covered - 1e-9):
        return weights, []
    doubt = f"The weights average {mean:.3g}, and were rescaled to the {covered:.3g} of a density ratio."
    return weights * (covered / mean), [] if quietly else [doubt]
