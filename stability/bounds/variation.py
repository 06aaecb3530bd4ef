"""The total variation bound."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from stability.bounds.domains import Domains, NotApplicable
from stability.bounds.problem import Problem, hoeffding
from stability.bounds.result import Bound
from stability.distances.variation import measure_variation
from stability.errors import warn
from stability.nuisance.encoder import Encoder
from stability.nuisance.regression import fit_regression

LEARNING_ROWS = 30_000


def total_variation(
    model: Any,
    X: Any,
    y: Any,
    X_target: Any,
    *,
    y_target: Any = None,
    lambda_: float | None = None,
    delta: float = 0.05,
    loss: Any = None,
    method: str = "auto",
    **options: Any,
) -> Bound:
    """Bound the target risk by ε_S + 2M·TV + λ, for any loss whose range has length M.

    Here λ is the mean of |E_P[ℓ | x] − E_Q[ℓ | x]| over the source or the target, whichever is less.
    It is 0 under covariate shift. For two classes and 0–1 loss it is the mean gap in P(y = 1 | x).
    Sampling adds M·√(log(2/δ)/(2n_S)) to the risk and √((1/n_S + 1/n_T)·log(2/δ)/2) to TV.
    The bound is a certificate where the total variation is counted and λ is given.

    Parameters
    ----------
    model : estimator, callable or predictions
        As in `evaluate`. Bare predictions come as a pair, for X and for X_target.
    X, y : frame and labels
        Source rows that the model was not fitted on.
    X_target : frame or array
    y_target : labels, optional
        The target's labels, from which λ is taken. Unless the total variation is counted, it is learned
        from at most 30,000 random rows of each domain.
    lambda_ : float, optional
        λ as an assumption of your own. This or `y_target` is needed.
    delta : float
        The chance that a certificate fails.
    loss : str or callable, optional
        As in `evaluate`. It must have a known range.
    method : {"auto", "count", "classifier"}
        As in `distances.total_variation`.
    **options
        `labelled`, a boolean mask of the target rows that `y_target` belongs to; `columns`, to compare
        others than the model's inputs; and `loss_range`, `pos_label`, `cutoff` and `random_state`, as in
        `evaluate`.

    Returns
    -------
    Bound
    """
    domains = Domains(model, X, y, X_target, y_target, **options)
    bound = variation_bound(domains, lambda_, delta, loss, method)
    warn(bound.warnings)
    return bound


def variation_bound(
    domains: Domains, lambda_: float | None, delta: float, loss: Any, method: str = "auto"
) -> Bound:
    problem = Problem(domains, lambda_, delta, loss)
    losses = problem.losses
    span = losses.range[1] - losses.range[0]
    if not math.isfinite(span):
        raise NotApplicable(
            f"The total variation bound needs a bounded loss, and {losses.name!r} has no known range. "
            "Pass loss_range."
        )
    problem.require_lambda("the mean gap between the domains' expected losses at the same inputs")
    problem.assumptions.append(f"The loss lies in [{losses.range[0]:g}, {losses.range[1]:g}].")
    samples = problem.samples
    variation = measure_variation(samples, method, None)
    if variation.lower_bound:
        problem.uncertified.append("A classifier bounds the total variation only from below.")
    # Counting is biased up, by convexity, so only its deviation from its own mean is added (McDiarmid).
    deviation = hoeffding(samples.n_source * samples.n_target / samples.n_rows, delta / 2)
    # Where the rows fall in a few cells, their means are cheap and every row sharpens them.
    learning_rows = samples.n_rows if variation.method == "count" else LEARNING_ROWS
    terms = {
        "source_risk": losses.values.mean(),
        "source_sampling": problem.margin(losses.values, delta / 2),
        "distance": 2 * span * variation.estimate,
        "distance_sampling": 2 * span * deviation,
        "lambda": _conditional_gap(problem, learning_rows) if lambda_ is None else lambda_,
    }
    return problem.bound(
        "Total variation", terms, {"distance": variation.estimate, "method": variation.method}
    )


def _conditional_gap(problem: Problem, most_rows: int) -> float:
    """Estimate λ from up to `most_rows` random rows of each domain, taking labelled target rows first."""
    problem.uncertified.append("λ comes from a regression of the loss in each domain.")
    samples = problem.samples
    is_unlabelled = np.ones(samples.n_target, bool)
    is_unlabelled[problem.labelled] = False
    source = np.sort(samples.rng.permutation(samples.n_source)[:most_rows])
    target = samples.rng.permutation(samples.n_target)
    target = np.sort(target[np.argsort(is_unlabelled[target], kind="stable")[:most_rows]])
    table = samples.table.take(np.concatenate([source, samples.n_source + target]))
    features = Encoder.fit(table).encode(table)
    losses = np.concatenate([problem.losses.values[source], problem.target_losses.values[target]])
    in_source, in_target = (
        fit_regression(features, losses, rows, seed=problem.domains.random_state).predict(features)
        for rows in (np.arange(len(source)), len(source) + np.flatnonzero(~is_unlabelled[target]))
    )
    return float(min(side.mean() for side in np.split(np.abs(in_source - in_target), [len(source)])))
