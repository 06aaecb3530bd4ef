"""The PAC-Bayes bound for a weighted set of voters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import rel_entr

from stability.arrays import Bools, Floats
from stability.bounds.domains import Domains
from stability.bounds.problem import Problem, binary_classes, votes
from stability.bounds.result import Bound
from stability.errors import InputError, warn


def pac_bayes(
    voters: Sequence[Any],
    X: Any,
    y: Any,
    X_target: Any,
    *,
    y_target: Any = None,
    lambda_: float | None = None,
    delta: float = 0.05,
    loss: Any = None,
    prior: Any = None,
    posterior: Any = None,
    **options: Any,
) -> Bound:
    """Certify the target's Gibbs risk: the error of a voter drawn from the posterior.

    The bound is G_S + |d_T − d_S|/2 + λ, where d is the chance that two drawn voters disagree, and λ is
    the change in the chance that both err. A mean over m rows carries √((c·KL + log(2√m/δ′))/(2m)), with
    c the number of voters drawn. The majority vote's risk is at most twice the value, which is in
    ``details["majority_vote"]``.

    Parameters
    ----------
    voters : list
        Binary classifiers, each as `model` in `total_variation`. None may have been fitted on these rows.
    X, y, X_target, y_target, lambda_, delta, **options
        As in `total_variation`.
    loss : {"zero_one"}, optional
    prior : array, optional
        A weight for each voter, chosen before these rows were seen. By default equal.
    posterior : array, optional
        A weight for each voter, which may depend on these rows. By default the prior.

    Returns
    -------
    Bound
    """
    domains = Domains(first_voter(voters), X, y, X_target, y_target, **options)
    bound = pac_bayes_bound(domains, lambda_, delta, loss, voters, prior, posterior)
    warn(bound.warnings)
    return bound


def pac_bayes_bound(
    domains: Domains,
    lambda_: float | None,
    delta: float,
    loss: Any,
    voters: Sequence[Any],
    prior: Any = None,
    posterior: Any = None,
) -> Bound:
    prior = shares(prior, len(voters), "prior")
    posterior = prior if posterior is None else shares(posterior, len(voters), "posterior")
    divergence = float(rel_entr(posterior, prior).sum())
    if math.isinf(divergence):
        raise InputError("The posterior gives weight to a voter that has none in the prior.")
    problem = Problem(domains, lambda_, delta, loss or "zero_one")
    problem.require_loss("PAC-Bayes", ["zero_one"], "it splits the voters' errors into shared and disputed")
    problem.require_lambda("the change between domains in the chance that two voters both err")
    problem.assumptions.append("The voters and the prior were chosen before these rows were seen.")
    source_share, source_actual = vote_share(problem, voters, posterior, target=False)
    target_share, target_actual = vote_share(problem, voters, posterior, target=True)
    source_error = np.abs(source_actual - source_share)
    target_error = np.abs(target_actual - target_share)[problem.labelled]
    part = delta / (5 if lambda_ is None else 3)

    def margin(rows: Floats, drawn: int) -> float:
        return math.sqrt((drawn * divergence + math.log(2 * math.sqrt(len(rows)) / part)) / (2 * len(rows)))

    source_split, target_split = (float(np.mean(2 * s * (1 - s))) for s in (source_share, target_share))
    terms = {
        "source_risk": source_error.mean(),
        "source_sampling": margin(source_error, 1),
        "distance": abs(target_split - source_split) / 2,
        "distance_sampling": (margin(source_share, 2) + margin(target_share, 2)) / 2,
        "lambda": abs(np.mean(target_error**2) - np.mean(source_error**2)) if lambda_ is None else lambda_,
    }
    if lambda_ is None:
        terms["lambda_sampling"] = margin(source_error, 2) + margin(target_error, 2)
    details = {
        "distance": abs(target_split - source_split),
        "kl": divergence,
        "majority_vote": 2 * float(sum(terms.values())),
    }
    return problem.bound("PAC-Bayes", terms, details, loss="gibbs", labelled_losses=target_error)


def first_voter(voters: Sequence[Any]) -> Any:
    """Return the voter that stands as the model of the `Domains`."""
    if not isinstance(voters, list | tuple) or not voters:
        raise InputError("voters must be a list of fitted classifiers, such as a forest's estimators_.")
    return voters[0]


def shares(weights: Any, count: int, name: str) -> Floats:
    """Return one weight for each voter, scaled to sum to 1."""
    try:
        values = np.ones(count) if weights is None else np.asarray(weights, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from error
    if values.shape != (count,) or not np.isfinite(values).all() or values.min() < 0 or not values.any():
        raise InputError(f"{name} must be {count} finite weights, none negative and not all zero.")
    return values / values.sum()


def vote_share(
    problem: Problem, voters: Sequence[Any], weights: Floats, *, target: bool
) -> tuple[Floats, Bools]:
    """Return the weight of the voters for the second class on each row, and whether it is the label."""
    classes = binary_classes(problem.losses, "PAC-Bayes")
    domains = problem.domains
    share = np.zeros(domains.target.n_rows if target else domains.source.n_rows)
    for voter, weight in zip(voters, weights, strict=True):
        losses = (
            domains.losses(problem.loss, target=target)
            if voter is domains.model
            else domains.score(voter, problem.loss, target=target)
        )
        predicted, actual = votes(losses, classes)
        share += weight * predicted
    return share.clip(0, 1), actual
