"""How large an observed shift is, in the units of the sets."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from stability.arrays import Floats
from stability.errors import InputError, warn
from stability.inputs.evaluation import EvaluationSet, ShiftColumns
from stability.inputs.target import read_target, refuse_extra_columns, stacked_columns
from stability.nuisance.ratio.conditional import conditional_log_ratio
from stability.nuisance.ratio.samples import Learning, Samples
from stability.nuisance.ratio.weights import HEAVY_TAIL, fit_ratio
from stability.observed.diagnostics import MORE_THAN_LABEL_SHIFT, WeightDiagnostics
from stability.observed.label_shift import ClassShares, class_codes, learned_scores
from stability.observed.problem import input_columns, needs_labels
from stability.observed.results import ShiftSize
from stability.shifts import Role, Shift
from stability.worst_case.settings import seed_from

_COVARIATE = Shift.covariate()


def shift_size(
    X: Any,
    X_target: Any,
    shift: Shift = _COVARIATE,
    y: Any = None,
    y_target: Any = None,
    *,
    share: float = 0.99,
    groups: Any = None,
    sample_weight: Any = None,
    groups_target: Any = None,
    sample_weight_target: Any = None,
    classifier: Any = None,
    folds: int = 5,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> ShiftSize:
    """Measure the change in P(W | Z) from source to target, to find which size of a set is realistic.

    With L = Q(W | Z) / P(W | Z), α is 1 − 1/q for q the `share` quantile of L in the target, KL is
    E[L log L] and χ² is E[(L − 1)²]. A change in P(Z) does not count. A classifier can miss a part of
    a shift, so in small samples the sizes tend to be too low. Where L is level at its top, noise in L
    makes α too high instead.

    Parameters
    ----------
    X, X_target : tables
    shift : Shift
    y, y_target : vectors, optional
        Needed by a shift that names the label. `Shift.label()` can do without `y_target`.
    share : float
        The share of the target that α must hold. With all of it, a single row could drive α to 1.
    groups, sample_weight, groups_target, sample_weight_target
        As in `target_risk`.
    classifier, folds, random_state, n_jobs, progress
        As in `target_risk`.

    Returns
    -------
    ShiftSize

    Examples
    --------
    >>> source, target = ["a"] * 800 + ["b"] * 200, ["a"] * 200 + ["b"] * 800
    >>> round(shift_size(source, target).alpha, 1)
    0.8
    """
    if not isinstance(share, Real) or not 0 < share <= 1:
        raise InputError(f"share must be above 0 and at most 1, such as 0.99; got {share!r}.")
    learning = Learning(None, classifier, folds, seed_from(random_state), n_jobs, progress)
    source = EvaluationSet(X, y, groups=groups, sample_weight=sample_weight)
    target = read_target(X_target, y_target, groups, sample_weight, groups_target, sample_weight_target)
    if Role.INPUTS in getattr(shift, "mutable", ()):
        refuse_extra_columns(source.frame, target.frame, target.reserved)
    columns, samples = source.resolve(shift), Samples.of_rows(source, target)
    if (shift.is_joint and y is None) or not needs_labels(shift, columns, target):
        sizes, uncovered, doubts = _column_sizes(source, target, columns, samples, learning, share)
    else:
        sizes, doubts = _class_sizes(source, target, columns, samples, learning, share)
        uncovered = 0.0
    alpha, kl, chi_square = (max(float(size), 0.0) for size in sizes)
    names = columns.mutable_names, columns.immutable_names
    return ShiftSize(alpha, kl, chi_square, share, uncovered, *names, warn([*columns.warnings, *doubts]))


def _class_sizes(
    source: EvaluationSet,
    target: EvaluationSet,
    columns: ShiftColumns,
    samples: Samples,
    learning: Learning,
    share: float,
) -> tuple[tuple[float, float, float], list[str]]:
    classes, inputs = class_codes(columns.mutable.columns[0], samples), input_columns(source, target, None)
    shares = ClassShares.estimate(classes, learned_scores(inputs, classes, samples, learning), samples)
    nowhere = np.zeros(len(samples), bool)
    diagnostics = WeightDiagnostics.of(
        shares.ratio[classes], inputs, samples, nowhere, False, learning.n_jobs
    )
    ratio, mass = shares.ratio[shares.ratio > 0], (shares.ratio * shares.source)[shares.ratio > 0]
    sizes = _alpha(ratio, mass, share), float(mass @ np.log(ratio)), float(mass @ ratio) - 1
    return sizes, diagnostics.imbalance_doubts(samples, MORE_THAN_LABEL_SHIFT)


def _column_sizes(
    source: EvaluationSet,
    target: EvaluationSet,
    columns: ShiftColumns,
    samples: Samples,
    learning: Learning,
    share: float,
) -> tuple[tuple[float, float, float], float, list[str]]:
    w, z = (stacked_columns(source, target, keys) for keys in (columns.mutable_keys, columns.immutable_keys))
    given = fit_ratio(z, samples, learning)
    doubts = given.overlap.doubts(given.outside, samples)
    comparable = samples.without(given.outside)
    if not comparable.weight[samples.target].any():
        raise InputError(f"P(W | Z) cannot be compared, since the sites share no value of Z. {doubts[0]}")
    if left_out := samples.mean(given.outside, samples.target):
        doubts.append(
            f"The sizes leave out the {100 * left_out:.3g}% of the target whose immutable columns the source "
            "does not cover, so the worst case at these sizes says nothing of those rows."
        )
    joint = fit_ratio(w + z, comparable, learning)
    uncovered = comparable.mean(joint.outside, samples.target)
    doubts += joint.overlap.doubts(joint.outside, comparable)
    if uncovered > 1 - share:
        return (1.0, np.inf, np.inf), uncovered, doubts
    if joint.heavy_tail:
        doubts.append(f"{HEAVY_TAIL} The sizes, and χ² most of all, may be far too low.")

    covered = comparable.without(joint.outside)
    log_ratio, base = joint.classifier.log_ratio, given.classifier.log_ratio
    if columns.immutable_keys:
        log_ratio = conditional_log_ratio(w, z, base, covered, learning)
    log_ratio = log_ratio.clip(max=np.log(samples.n_source))
    ratio, at_source, at_target = np.exp(log_ratio), samples.source, samples.target
    # The source, brought to the target's Z, is where L has mean 1.
    matched = covered.weight[at_source] * given.values[at_source]
    mean, square = (np.average(ratio[at_source] ** power, weights=matched) for power in (1, 2))
    # Both are variational forms, in which an error in L counts only to second order.
    kl = max(covered.mean(log_ratio, at_target) - np.log(mean), 0)
    chi_square = max(covered.mean(ratio, at_target) ** 2 / square - 1, np.expm1(kl))
    alpha = _alpha(ratio[at_target], covered.weight[at_target], min(share / (1 - uncovered), 1))
    return (alpha, kl, chi_square), uncovered, doubts


def _alpha(ratio: Floats, mass: Floats, share: float) -> float:
    order = np.argsort(ratio)
    cumulative = np.cumsum(mass[order])
    return float(1 - 1 / ratio[order[np.searchsorted(cumulative, share * cumulative[-1])]])
