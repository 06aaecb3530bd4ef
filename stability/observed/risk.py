"""The risk at a target site, and the parts of its change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from stability.checks import check_choice, check_count
from stability.errors import InputError, warn
from stability.inference import check_confidence_level
from stability.inputs.evaluation import EvaluationSet
from stability.inputs.target import read_target, refuse_new_classes
from stability.nuisance.ratio.samples import Learning
from stability.observed import weighting
from stability.observed.problem import Problem, needs_labels
from stability.observed.results import Decomposition, TargetRisk
from stability.observed.scores import Scores
from stability.observed.statement import state
from stability.shifts import Shift
from stability.worst_case.settings import seed_from

_COVARIATE = Shift.covariate()


def target_risk(
    model: Any,
    X: Any,
    y: Any,
    X_target: Any,
    shift: Shift = _COVARIATE,
    *,
    y_target: Any = None,
    method: str = "doubly_robust",
    weights: Any = None,
    clip: float | None = None,
    loss: Any = None,
    loss_range: Any = None,
    pos_label: Any = None,
    cutoff: float = 0.5,
    target_predictions: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    groups_target: Any = None,
    sample_weight_target: Any = None,
    learner: Any = None,
    classifier: Any = None,
    folds: int = 5,
    repeats: int = 1,
    confidence_level: float = 0.95,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> TargetRisk:
    """Estimate a model's risk at a site from which there are unlabelled rows.

    With w the density ratio on the shift's columns and μ the expected loss given them, the default is
    mean_target(μ) + mean_source(w(loss − μ)), both cross-fitted. For the share of the target that the
    source does not cover, or covers only thinly in a pocket or a heavy tail of weights, the interval
    allows any loss in `loss_range`.

    Parameters
    ----------
    model : estimator, callable or array
        As in `evaluate`.
    X, y : table and vector
        Labelled source rows that the model was not fitted on.
    X_target : table
        Rows from the target, with the shift's columns.
    shift : Shift
        What is taken to differ between the sites. Its mutable and immutable columns may both differ.
    y_target : vector, optional
        Needed by a shift that names the label, except `Shift.label()`.
    method : {"doubly_robust", "plain", "self_normalised", "clipped"}
    weights : vector, optional
        Your own density ratio on the rows of X, which is taken as exact.
    clip : float, optional
        The largest weight of the "clipped" method. By default, the square root of the rows of X.
    loss, loss_range, pos_label, cutoff
        As in `evaluate`.
    target_predictions : array, optional
        The predictions for `X_target`, where `model` is the predictions for X.
    groups, sample_weight, groups_target, sample_weight_target : vector or column name, optional
        A column that `groups` or `sample_weight` names serves for the target too, if it has one.
    learner, classifier : scikit-learn estimators, optional
        A regressor for μ, and a classifier for w.
    folds, repeats, confidence_level, random_state, n_jobs, progress
        As in `evaluate`.

    Returns
    -------
    TargetRisk
    """
    _check_method(method, clip)
    check_confidence_level(confidence_level)
    source = EvaluationSet(X, y, groups=groups, sample_weight=sample_weight)
    target = read_target(X_target, y_target, groups, sample_weight, groups_target, sample_weight_target)
    scoring = {"loss": loss, "loss_range": loss_range, "pos_label": pos_label, "cutoff": cutoff}
    learning = Learning(learner, classifier, folds, seed_from(random_state), n_jobs, progress)
    problem = Problem.of(model, target_predictions, source, target, shift, learning, **scoring)
    result = state(problem, _repeated(problem, repeats, method, weights, clip), confidence_level)
    return replace(result, warnings=warn(result.warnings))


def decompose(
    model: Any,
    X: Any,
    y: Any,
    X_target: Any,
    y_target: Any,
    shift: Shift = _COVARIATE,
    *,
    loss: Any = None,
    loss_range: Any = None,
    pos_label: Any = None,
    cutoff: float = 0.5,
    target_predictions: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    groups_target: Any = None,
    sample_weight_target: Any = None,
    learner: Any = None,
    classifier: Any = None,
    folds: int = 5,
    repeats: int = 1,
    confidence_level: float = 0.95,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Decomposition:
    """Split the change in risk between two labelled sites into that from the inputs and that from P(Y | X).

    The covariate part is `target_risk` minus the source's risk. The concept part is the target's own
    risk minus `target_risk`. With another `shift`, the first part is what that shift's columns explain.
    The parameters are those of `target_risk`.

    Returns
    -------
    Decomposition
    """
    check_confidence_level(confidence_level)
    if y_target is None:
        raise InputError("decompose needs y_target. Without target labels, use target_risk.")
    source = EvaluationSet(X, y, groups=groups, sample_weight=sample_weight)
    target = read_target(X_target, y_target, groups, sample_weight, groups_target, sample_weight_target)
    scoring = {"loss": loss, "loss_range": loss_range, "pos_label": pos_label, "cutoff": cutoff}
    learning = Learning(learner, classifier, folds, seed_from(random_state), n_jobs, progress)
    problem = Problem.of(model, target_predictions, source, target, shift, learning, **scoring)
    refuse_new_classes(source, target, problem.losses.prediction)
    samples, at_target = problem.samples, problem.target_losses()
    transfer = _repeated(problem, repeats, "doubly_robust", None, None)
    before = Scores.exact(samples, samples.join(problem.losses.values, 0))
    after = Scores.exact(samples, samples.join(0, at_target.values))
    risks = (
        samples.total(before.known),
        state(problem, transfer, confidence_level).estimate,
        samples.total(after.known),
    )
    parts = {
        "total": (after - before, risks[2] - risks[0]),
        "covariate": (transfer.scores - before, risks[1] - risks[0]),
        "concept": (after - transfer.scores, risks[2] - risks[1]),
    }
    total, covariate, concept = (
        state(problem, replace(transfer, scores=scores, point=point), confidence_level, quantity)
        for quantity, (scores, point) in parts.items()
    )
    return Decomposition(
        total,
        covariate,
        concept,
        source_risk=total.source_risk,
        target_risk=risks[2],
        uncovered=transfer.diagnostics.uncovered,
        warnings=warn([*covariate.warnings, *at_target.warnings]),
    )


def target_risks(
    scored: Sequence[tuple[Any, Any, dict[str, Any]]],
    X: Any,
    X_target: Any,
    shift: Shift,
    *,
    confidence_level: float,
    random_state: Any,
) -> list[TargetRisk]:
    """Return `target_risk` for each model, y and scoring keywords, with the ratio learned once.

    The shift must name plain columns, so that they are the same for every model.
    """
    target, learning = read_target(X_target, None, None, None), Learning(seed=seed_from(random_state))
    problems = [
        Problem.of(model, None, EvaluationSet(X, y), target, shift, learning, **scoring)
        for model, y, scoring in scored
    ]
    ratio = problems[0].learn_ratio()
    results = [
        state(
            problem, weighting.with_learned_weights(problem, ratio, "doubly_robust", None), confidence_level
        )
        for problem in problems
    ]
    warn(doubt for result in results for doubt in result.warnings)
    return results


def _check_method(method: str, clip: float | None) -> None:
    check_choice("method", method, weighting.METHODS)
    if clip is not None and method != "clipped":
        raise InputError(f"clip belongs to method='clipped', not to {method!r}.")
    if clip is not None and not (isinstance(clip, Real) and 1 <= clip <= np.inf):
        raise InputError(f"clip is the largest weight, so it must be at least 1, not {clip!r}.")


def _repeated(
    problem: Problem, repeats: int, method: str, weights: Any, clip: float | None
) -> weighting.Transfer:
    """Average the scores over several splits into folds. The rest is told of the most cautious split."""
    check_count("repeats", repeats, 1, 1_000)
    first = _transfer(problem, method, weights, clip)
    others = (
        replace(problem.learning, seed=problem.learning.seed + 2 * number) for number in range(1, repeats)
    )
    transfers = [
        first,
        *(_transfer(replace(problem, learning=other), method, weights, clip) for other in others),
    ]
    told = max(transfers, key=lambda transfer: problem.samples.total(transfer.scores.unknown))
    points = [transfer.point for transfer in transfers if transfer.point is not None]
    scores = Scores.average([transfer.scores for transfer in transfers])
    return replace(told, scores=scores, point=float(np.mean(points)) if points else None)


def _transfer(problem: Problem, method: str, weights: Any, clip: float | None) -> weighting.Transfer:
    lacks_labels = needs_labels(problem.shift, problem.columns, problem.target)
    if weights is not None and lacks_labels:
        # The weights are a function of the label, so they can be checked only on the inputs, and a loss
        # that is expected given those would not be the same at both sites.
        on_inputs = replace(problem, shift=_COVARIATE)
        return weighting.with_given_weights(
            on_inputs, weights, "self_normalised" if method == "doubly_robust" else method, clip
        )
    if weights is not None:
        return weighting.with_given_weights(problem, weights, method, clip)
    if lacks_labels:
        if method == "clipped":
            raise InputError("Class shares give a few bounded weights, so there is nothing to clip.")
        return weighting.with_class_shares(problem)
    if problem.columns.loss_is_known:
        return weighting.with_target_labels(problem)
    return weighting.with_learned_weights(problem, problem.learn_ratio(), method, clip)
