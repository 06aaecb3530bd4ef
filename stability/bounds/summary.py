"""Every bound that applies, beside the direct estimate of the target risk."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from stability.bounds.disagreement import discrepancy_bound, h_delta_h_bound
from stability.bounds.domains import Domains, NotApplicable, split_model
from stability.bounds.problem import Problem
from stability.bounds.result import Bound
from stability.bounds.smoothness import mmd_bound, wasserstein_bound
from stability.bounds.table_result import BoundTable, Reference
from stability.bounds.variation import variation_bound
from stability.bounds.voting import first_voter, pac_bayes_bound, shares, vote_share
from stability.checks import check_choice
from stability.errors import InputError, warn
from stability.observed.risk import target_risks
from stability.shifts import Shift

MODEL_BOUNDS: dict[str, Callable[..., Bound]] = {
    "total_variation": variation_bound,
    "h_delta_h": h_delta_h_bound,
    "discrepancy": discrepancy_bound,
    "wasserstein": wasserstein_bound,
    "mmd": mmd_bound,
}
FOR_ABSOLUTE_ERROR = {"wasserstein", "mmd"}


def table(
    model: Any,
    X: Any,
    y: Any,
    X_target: Any,
    *,
    y_target: Any = None,
    lambda_: Mapping[str, float] | None = None,
    delta: float = 0.05,
    loss: Any = None,
    voters: Sequence[Any] | None = None,
    **options: Any,
) -> BoundTable:
    """Put every bound that applies beside `target_risk` and the risk on labelled target rows.

    Parameters
    ----------
    model, X, y, X_target, y_target, delta, **options
        As in `total_variation`. Each certificate has its own δ, and `target_risk` has level 1 − δ.
    lambda_ : dict, optional
        λ by the name of the bound's function, since it means something else in each.
    loss : str or callable, optional
        Keeps the bounds that hold for this loss. By default, the Wasserstein and MMD bounds take absolute
        error, and the others 0–1 loss for a classifier and squared error for a regression.
    voters : list, optional
        Equally weighted classifiers for `pac_bayes`, whose row bounds their Gibbs risk.

    Returns
    -------
    BoundTable
    """
    if not isinstance(lambda_, Mapping | None):
        raise InputError("λ differs from bound to bound. Pass lambda_ by name, as in {'total_variation': 0}.")
    lambda_ = lambda_ or {}
    for name in lambda_:
        check_choice("lambda_", name, [*MODEL_BOUNDS, "pac_bayes"])

    domains = Domains(model, X, y, X_target, y_target, **options)
    main_loss = loss or (
        "squared_error" if domains.losses(None, target=False).name == "squared_error" else "zero_one"
    )
    main = Problem(domains, None, delta, main_loss)
    calls = {
        name: partial(compute, domains, loss=loss if name in FOR_ABSOLUTE_ERROR else main_loss)
        for name, compute in MODEL_BOUNDS.items()
    }
    if voters is not None:
        voting = Domains(first_voter(voters), X, y, X_target, y_target, **options)
        calls["pac_bayes"] = partial(pac_bayes_bound, voting, loss=loss, voters=voters)
    bounds, skipped = {}, {}
    for name, call in calls.items():
        try:
            bounds[name] = call(lambda_.get(name), delta)
        except (NotApplicable, ImportError) as error:
            skipped[name] = str(error)
    if voters is None:
        skipped["pac_bayes"] = "It needs voters."

    measured = [_model_subject(main)]
    if main_loss != "absolute_error" and bounds.keys() & FOR_ABSOLUTE_ERROR:
        measured.append(_model_subject(Problem(domains, None, delta, "absolute_error")))
    if voters and "pac_bayes" in bounds:
        measured.append(_gibbs_subject(Problem(voting, None, delta, "zero_one"), voters, bounds["pac_bayes"]))
    references, doubts = _references(measured)
    doubts += warn([*main.doubts, *(doubt for bound in bounds.values() for doubt in bound.warnings)])
    return BoundTable(bounds, references, skipped, tuple(dict.fromkeys(doubts)))


class _Subject(NamedTuple):
    """A loss whose target risk is to be estimated. `scored` is its model, labels and scoring keywords."""

    problem: Problem
    scored: tuple[Any, Any, dict[str, Any]]
    loss: str
    source_risk: float
    labelled_risk: float | None


def _model_subject(problem: Problem) -> _Subject:
    domains, losses = problem.domains, problem.losses
    scored = split_model(domains.model)[0], domains.y, domains.scoring | {"loss": problem.loss}
    labelled_risk = float(problem.labelled_losses.mean()) if len(problem.labelled) else None
    return _Subject(problem, scored, losses.name, float(losses.values.mean()), labelled_risk)


def _gibbs_subject(problem: Problem, voters: Sequence[Any], bound: Bound) -> _Subject:
    share, actual = vote_share(problem, voters, shares(None, len(voters), "prior"), target=False)
    # The Gibbs risk is the absolute error of the share of the votes.
    scored = share, actual.astype(int), {"loss": "absolute_error", "loss_range": (0, 1)}
    return _Subject(problem, scored, bound.loss, bound.terms["source_risk"], bound.labelled_risk)


def _references(subjects: list[_Subject]) -> tuple[tuple[Reference, ...], list[str]]:
    """Estimate each target risk, with one density ratio for the subjects that have the same columns."""
    references = []
    doubts: list[str] = []
    for keys, run in groupby(subjects, lambda subject: list(subject.problem.keys)):
        alike = list(run)
        domains, delta = alike[0].problem.domains, alike[0].problem.delta
        risks = target_risks(
            [subject.scored for subject in alike],
            domains.source.frame.native,
            domains.target.native,
            Shift(mutable=keys),
            confidence_level=1 - delta,
            random_state=domains.random_state,
        )
        for subject, risk in zip(alike, risks, strict=True):
            interval = risk.estimate, risk.low, risk.high
            references.append(Reference(subject.loss, subject.source_risk, *interval, subject.labelled_risk))
            doubts += risk.warnings
    return tuple(references), doubts
