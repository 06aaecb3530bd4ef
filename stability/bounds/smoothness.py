"""Bounds for smooth models under absolute error: Wasserstein and MMD."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from stability.arrays import Floats
from stability.bounds.domains import Domains
from stability.bounds.problem import JOINT_ERROR, Problem, predicted_values
from stability.bounds.result import Bound
from stability.checks import check_number
from stability.distances.geometry import UNIT_NAMES, Geometry
from stability.distances.kernel import FREQUENCIES, GaussianKernel, is_exact
from stability.distances.permutation import Splits
from stability.distances.transport import Transport
from stability.errors import InputError, warn

PROBE_ROWS = 500
RIDGE = 1e-3
NEEDS_SMOOTH_METRIC = "the loss must obey the triangle inequality and change smoothly with the inputs"


def wasserstein(
    model: Any,
    X: Any,
    y: Any,
    X_target: Any,
    *,
    y_target: Any = None,
    lambda_: float | None = None,
    delta: float = 0.05,
    loss: Any = None,
    lipschitz: float | None = None,
    zeta: float = 1.0,
    standardize: bool | None = None,
    method: str = "auto",
    **options: Any,
) -> Bound:
    """Estimate the bound ε_S + L·(W₁ + √(2 log(1/δ′)/ζ′)(1/√n_S + 1/√n_T)) + λ, for absolute error.

    It is never a certificate: the sampling term holds only beyond a sample size that is not known.

    Parameters
    ----------
    model, X, y, X_target, y_target, lambda_, delta, **options
        As in `total_variation`. λ is the least sum of source and target risk in the class, and with
        labels the model's own sum stands for it.
    loss : {"absolute_error"}, optional
        For a classifier, this is the error of its probability.
    lipschitz : float, optional
        L, the largest slope of |h(x) − h′(x)| in the class. By default, twice the model's steepest
        slope between source rows.
    zeta : float
        ζ′, between 0 and √2.
    standardize, method
        As in `distances.wasserstein`.

    Returns
    -------
    Bound
    """
    domains = Domains(model, X, y, X_target, y_target, **options)
    bound = wasserstein_bound(domains, lambda_, delta, loss, lipschitz, zeta, standardize, method)
    warn(bound.warnings)
    return bound


def wasserstein_bound(
    domains: Domains,
    lambda_: float | None,
    delta: float,
    loss: Any,
    lipschitz: float | None = None,
    zeta: float = 1.0,
    standardize: bool | None = None,
    method: str = "auto",
) -> Bound:
    check_number("zeta", zeta, 0, strict=True)
    if zeta >= math.sqrt(2):
        raise InputError(f"zeta must be below √2, not {zeta!r}.")
    problem = Problem(domains, lambda_, delta, loss or "absolute_error")
    problem.require_loss("Wasserstein", ["absolute_error"], NEEDS_SMOOTH_METRIC)
    problem.require_lambda(JOINT_ERROR)
    samples = problem.samples
    transport = Transport.plan(samples, 1, standardize, method)
    if lipschitz is None:
        lipschitz = 2 * _steepest_slope(*_probe(problem, transport.geometry))
        problem.uncertified.append("The Lipschitz constant is read off the sample, and may be too low.")
    else:
        check_number("lipschitz", lipschitz, 0, strict=True)
    problem.assumptions.append(
        f"The class holds the model, and the gap between any two of its members is {lipschitz:.3g}-Lipschitz "
        f"in {UNIT_NAMES[transport.units]}."
    )
    problem.uncertified.append("The sampling term of W₁ holds only beyond a sample size that is not known.")
    distance = transport.between(np.arange(samples.n_rows))
    sampling = math.sqrt(2 * math.log(3 / delta) / zeta) * (samples.n_source**-0.5 + samples.n_target**-0.5)
    details = {"distance": distance, "method": transport.method, "lipschitz": lipschitz}
    return problem.bound("Wasserstein", _terms(problem, lipschitz, distance, sampling), details)


def mmd(
    model: Any,
    X: Any,
    y: Any,
    X_target: Any,
    *,
    y_target: Any = None,
    lambda_: float | None = None,
    delta: float = 0.05,
    loss: Any = None,
    norm: float | None = None,
    bandwidth: float | None = None,
    method: str = "auto",
    **options: Any,
) -> Bound:
    """Bound the target risk by ε_S + B·(MMD + sampling) + λ, for absolute error.

    The sampling term is 2/√n_S + 2/√n_T + √(2(1/n_S + 1/n_T)·log(2/δ′)). The bound is a certificate
    only with your own `norm` and `bandwidth`, the exact MMD, complete numeric columns and a bounded loss.

    Parameters
    ----------
    model, X, y, X_target, y_target, lambda_, delta, loss, **options
        As in `wasserstein`.
    norm : float, optional
        B, the largest norm of |h(x) − h′(x)| in the kernel's space. By default, twice the norm of a
        kernel ridge fit to the model's predictions.
    bandwidth, method
        As in `distances.mmd`.

    Returns
    -------
    Bound
    """
    domains = Domains(model, X, y, X_target, y_target, **options)
    bound = mmd_bound(domains, lambda_, delta, loss, norm, bandwidth, method)
    warn(bound.warnings)
    return bound


def mmd_bound(
    domains: Domains,
    lambda_: float | None,
    delta: float,
    loss: Any,
    norm: float | None = None,
    bandwidth: float | None = None,
    method: str = "auto",
) -> Bound:
    problem = Problem(domains, lambda_, delta, loss or "absolute_error")
    problem.require_loss("MMD", ["absolute_error"], NEEDS_SMOOTH_METRIC)
    problem.require_lambda(JOINT_ERROR)
    samples = problem.samples
    kernel = GaussianKernel(samples, bandwidth, None)
    if bandwidth is None or any(
        c.kind == "category" or np.isnan(c.values).any() for c in samples.table.columns
    ):
        problem.uncertified.append(
            "The kernel depends on these rows, through its bandwidth or its coordinates."
        )
    if norm is None:
        norm = 2 * _kernel_norm(kernel, *_probe(problem, kernel.geometry))
        problem.uncertified.append(
            "The norm in the kernel's space is read off the sample, and may be too low."
        )
    else:
        check_number("norm", norm, 0, strict=True)
    problem.assumptions.append(
        f"The class holds the model, and the gap between any two of its members has norm at most {norm:.3g} "
        f"for a Gaussian kernel of bandwidth {kernel.bandwidth:.3g} in {UNIT_NAMES[kernel.units]}."
    )
    splits = Splits.draw(samples.is_target, 0, samples.rng)
    if is_exact(method, samples.n_rows):
        squared = kernel.exact_squares(splits)[1][0]
    else:
        squared = kernel.feature_squares(splits, FREQUENCIES)[0]
        problem.uncertified.append("The MMD is approximated by random features.")
    distance = math.sqrt(max(0.0, squared))
    n, m = samples.n_source, samples.n_target
    sampling = (
        2 / math.sqrt(n) + 2 / math.sqrt(m) + math.sqrt(2 * (1 / n + 1 / m) * math.log(2 / (delta / 3)))
    )
    details = {"distance": distance, "bandwidth": kernel.bandwidth, "norm": norm}
    return problem.bound("MMD", _terms(problem, norm, distance, sampling), details)


def _terms(problem: Problem, constant: float, distance: float, sampling: float) -> dict[str, float]:
    """Give a third of δ to the source risk, to the distance and to the labelled target rows."""
    source = problem.losses.values
    source_margin = problem.margin(source, problem.delta / 3)
    terms = {
        "source_risk": source.mean(),
        "source_sampling": source_margin,
        "distance": constant * distance if distance else 0.0,
        "distance_sampling": constant * sampling,
    }
    if problem.lambda_ is not None:
        return {**terms, "lambda": problem.lambda_}
    target = problem.labelled_losses
    return {
        **terms,
        "lambda": source.mean() + target.mean(),
        "lambda_sampling": source_margin + problem.margin(target, problem.delta / 3),
    }


def _probe(problem: Problem, geometry: Geometry) -> tuple[Floats, Floats]:
    """Return some source rows as points, and the model's value at each."""
    rows = problem.samples.rng.permutation(problem.samples.n_source)[:PROBE_ROWS]
    return geometry.points(rows), predicted_values(problem.losses)[rows]


def _steepest_slope(points: Floats, values: Floats) -> float:
    rise, run = pdist(values[:, None]), pdist(points)
    moved = rise > 1e-9 * rise.max()
    with np.errstate(divide="ignore"):
        return float((rise[moved] / run[moved]).max(initial=0.0))


def _kernel_norm(kernel: GaussianKernel, points: Floats, values: Floats) -> float:
    gram = kernel.between(points, points)
    # A constant has the same mean in both domains, so it costs nothing.
    coefficients = np.linalg.solve(gram + RIDGE * np.eye(len(gram)), values - values.mean())
    return math.sqrt(max(0.0, float(coefficients @ gram @ coefficients)))
