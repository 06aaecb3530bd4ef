"""Choose among models and exponents by their risk at the target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from stability.arrays import Floats, Ints
from stability.checks import check_count
from stability.errors import InputError, warn
from stability.inference import Moments
from stability.inputs.evaluation import EvaluationSet
from stability.inputs.losses import Losses
from stability.nuisance.folds import assign_folds
from stability.observed import training
from stability.observed.density_ratio import DensityRatio
from stability.observed.results import Printable
from stability.parallel import Workers
from stability.worst_case.settings import seed_from


@dataclass(frozen=True)
class Candidate:
    """One model at one exponent. `behind` is its risk minus the best one's, paired row by row."""

    model: str
    exponent: float
    estimate: float
    std_error: float
    behind: float
    behind_std_error: float


@dataclass(frozen=True, repr=False)
class Selection(Printable):
    """Cross-validated risks on the part of the target that the source covers.

    Attributes
    ----------
    candidates : tuple of Candidate
        In the order given. Their standard errors take the weights as exact.
    best_model : str
    best_exponent : float
    estimate : float
        The best candidate's risk. As the least of several it is optimistic: use `target_risk` on fresh rows.
    best_estimator : ImportanceWeighted
        The best candidate, fitted on all the rows.
    """

    _kind = "selection"

    candidates: tuple[Candidate, ...]
    best_model: str
    best_exponent: float
    estimate: float
    loss: str
    warnings: tuple[str, ...]
    best_estimator: training.ImportanceWeighted = field(compare=False)


def importance_weighted_cv(
    estimator: Any,
    X: Any,
    y: Any,
    X_target: Any,
    *,
    exponents: Sequence[float] = (0.0, 0.5, 1.0),
    loss: Any = None,
    pos_label: Any = None,
    cutoff: float = 0.5,
    density_ratio: DensityRatio | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    folds: int = 5,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Selection:
    """Cross-validate on the source, with held-out losses weighted by the density ratio to the target.

    Each candidate is trained with its own exponent, and all are judged with the full ratio. This rests
    on covariate shift: P(Y | X) must be the same at both sites.

    Parameters
    ----------
    estimator : estimator, or list or dict of them
        Each is tried at every exponent. An `ImportanceWeighted` is tried at its own alone.
    X, y : table and vector
        Labelled source rows.
    X_target : table
    exponents : sequence of float
    density_ratio : DensityRatio, optional
        The settings with which to learn the ratio.
    loss, pos_label, cutoff, groups, sample_weight, folds, random_state, n_jobs
        As in `evaluate`.

    Returns
    -------
    Selection
    """
    check_count("folds", folds, 2, 100)
    trials = _trials(estimator, exponents)
    training.refuse_label_column(y)
    rows = EvaluationSet(X, y, groups=groups, sample_weight=sample_weight)
    labels = np.asarray(rows.frame.vector(y, "y"))
    settings = (
        DensityRatio(random_state=random_state, n_jobs=n_jobs) if density_ratio is None else density_ratio
    )
    fitted_ratio = training.learn_ratio(settings, X, X_target, groups, sample_weight)
    ratio = training.usable_ratio(fitted_ratio)

    fold = assign_folds(rows.n_rows, folds, rows.groups, seed_from(random_state))
    splits = [(np.flatnonzero(fold != number), np.flatnonzero(fold == number)) for number in np.unique(fold)]
    scoring = {"loss": loss, "pos_label": pos_label, "cutoff": cutoff}
    calls = [
        (model, rows, labels, training.flattened(ratio, exponent, rows.weight), splits, scoring)
        for _, model, exponent in trials
    ]
    scored = list(Workers(n_jobs).run(_held_out_losses, calls, "Fitting", len(calls)))
    names = sorted({part.name for parts in scored for part in parts})
    if len(names) > 1:
        raise InputError(f"The models have different default losses, {names}. Name one loss for all.")
    losses = np.empty((len(trials), rows.n_rows))
    losses[:, np.concatenate([held for _, held in splits])] = [
        np.concatenate([part.values for part in parts]) for parts in scored
    ]

    weights = training.flattened(ratio, 1.0, rows.weight)
    risks = Moments.of(losses, weights, rows.groups)
    best = int(risks.mean.argmin())
    gaps = Moments.of(losses - losses[best], weights, rows.groups)
    figures = np.column_stack([risks.mean, risks.std_error, gaps.mean, gaps.std_error]).tolist()
    candidates = tuple(
        Candidate(name, exponent, *line) for (name, _, exponent), line in zip(trials, figures, strict=True)
    )
    name, model, exponent = trials[best]
    winner = training.ImportanceWeighted(model, exponent, density_ratio=settings)
    winner.fit_with(fitted_ratio, X, labels, rows.weight)
    doubts = fitted_ratio.warnings_ + warn(doubt for part in scored[best] for doubt in part.warnings)
    return Selection(candidates, name, exponent, candidates[best].estimate, names[0], doubts, winner)


def _trials(estimator: Any, exponents: Sequence[float]) -> list[tuple[str, Any, float]]:
    if isinstance(estimator, list | tuple):
        estimator = {f"{place}: {type(model).__name__}": model for place, model in enumerate(estimator)}
    trials = []
    for name, model in (
        estimator if isinstance(estimator, Mapping) else {type(estimator).__name__: estimator}
    ).items():
        if isinstance(model, training.ImportanceWeighted):
            trials.append((str(name), model.estimator, model.exponent))
        else:
            trials += [(str(name), model, exponent) for exponent in np.ravel(exponents).tolist()]
    if not trials:
        raise InputError("There is nothing to choose from. Give at least one estimator and one exponent.")
    for _, model, exponent in trials:
        training.check_weighting(model, exponent)
    return trials


def _held_out_losses(
    model: Any,
    rows: EvaluationSet,
    labels: Any,
    weights: Floats,
    splits: list[tuple[Ints, Ints]],
    scoring: dict[str, Any],
) -> list[Losses]:
    X, parts = rows.frame.native, []
    for train, held in splits:
        fitted = training.fit_weighted(model, _safe_indexing(X, train), labels[train], weights[train])
        parts.append(EvaluationSet(_safe_indexing(X, held), labels[held]).score(fitted, **scoring))
    return parts
