"""Bounds through the disagreement of two hypotheses: HΔH and discrepancy."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from stability.bounds.domains import Domains, NotApplicable
from stability.bounds.problem import JOINT_ERROR, Problem, binary_classes, hoeffding, votes
from stability.bounds.result import Bound
from stability.bounds.squared import squared_terms
from stability.distances.permutation import Splits
from stability.distances.stumps import THRESHOLDS, Stumps, disagreement_gaps, grow_stumps, pair_limit
from stability.errors import warn


def h_delta_h(
    model: Any,
    X: Any,
    y: Any,
    X_target: Any,
    *,
    y_target: Any = None,
    lambda_: float | None = None,
    delta: float = 0.05,
    loss: Any = None,
    thresholds: int = THRESHOLDS,
    **options: Any,
) -> Bound:
    """Certify ε_T ≤ ε_S + d_HΔH/2 + λ with VC terms, for two classes and 0–1 loss.

    The theorem needs the model to be in H, and the divergence to be exact. So H is the stumps of
    `distances.h_divergence` together with the model. With d its VC dimension, a risk from m rows carries
    √((4/m)(d·log(2em/d) + log(4/δ′))), and each sample adds 2√((2d·log 2m + log(4/δ′))/m) to the
    divergence. The δ′ sum to δ.

    Parameters
    ----------
    model, X, y, X_target, y_target, lambda_, delta, **options
        As in `total_variation`. λ is the least sum of source and target risk in H.
    loss : {"zero_one"}, optional
    thresholds : int
        The stumps' grid, as in `distances.h_divergence`.

    Returns
    -------
    Bound
    """
    domains = Domains(model, X, y, X_target, y_target, **options)
    bound = h_delta_h_bound(domains, lambda_, delta, loss, thresholds)
    warn(bound.warnings)
    return bound


def h_delta_h_bound(
    domains: Domains, lambda_: float | None, delta: float, loss: Any, thresholds: int = THRESHOLDS
) -> Bound:
    problem = Problem(domains, lambda_, delta, loss or "zero_one")
    problem.require_loss("HΔH", ["zero_one"], "it counts disagreements between classifiers")
    found = _StumpsAndModel.search(problem, thresholds, "HΔH")
    dimension = next(d for d in count(1) if 2 ** (d + 1) > found.labellings(d + 1))

    def risk_margin(m: int, part: float) -> float:
        growth = dimension * math.log(2 * math.e * max(m / dimension, 1))
        return math.sqrt(4 / m * (growth + math.log(4 / part)))

    def gap_margin(m: int, part: float) -> float:
        return 2 * math.sqrt((2 * dimension * math.log(2 * m) + math.log(4 / part)) / m)

    terms = found.terms(problem, risk_margin, gap_margin, risk_margin)
    return problem.bound("HΔH", terms, {"distance": 2 * found.gap, "vc_dimension": dimension})


def discrepancy(
    model: Any,
    X: Any,
    y: Any,
    X_target: Any,
    *,
    y_target: Any = None,
    lambda_: float | None = None,
    delta: float = 0.05,
    loss: Any = None,
    thresholds: int = THRESHOLDS,
    radius: float | None = None,
    **options: Any,
) -> Bound:
    """Bound the target risk by ε_S + disc + λ.

    For 0–1 loss the class is that of `h_delta_h`, and the result is a certificate with Rademacher
    terms, which are smaller than the VC terms. For squared loss the class is the model plus a linear
    correction, and the result is the estimate (√ε_S + √disc + √(2λ))², since only the loss's root obeys
    the triangle inequality.

    With N the ways that the class can label m rows, the Rademacher term is √(2c·log N/m) +
    √(log(1/δ′)/(2m)), with c = 2 for disc, 1 for λ and 0 for the source risk.

    Parameters
    ----------
    model, X, y, X_target, y_target, lambda_, delta, **options
        As in `total_variation`. λ is the least sum of source and target risk in the class.
    loss : {"zero_one", "squared_error"}, optional
        By default, the first for a classifier and the second for a regression.
    thresholds : int
        For 0–1 loss, the stumps' grid.
    radius : float, optional
        For squared loss, the largest norm of the correction's coefficients, on standardised columns.
        By default, the root of the source risk.

    Returns
    -------
    Bound
    """
    domains = Domains(model, X, y, X_target, y_target, **options)
    bound = discrepancy_bound(domains, lambda_, delta, loss, thresholds, radius)
    warn(bound.warnings)
    return bound


def discrepancy_bound(
    domains: Domains,
    lambda_: float | None,
    delta: float,
    loss: Any,
    thresholds: int = THRESHOLDS,
    radius: float | None = None,
) -> Bound:
    problem = Problem(domains, lambda_, delta, loss)
    if loss is None and problem.losses.name == "brier":
        problem = Problem(domains, lambda_, delta, "zero_one")
    problem.require_loss(
        "discrepancy", ["zero_one", "squared_error"], "the supremum can be computed only for those"
    )
    terms, details = (
        squared_terms(problem, radius)
        if problem.losses.name == "squared_error"
        else _zero_one(problem, thresholds)
    )
    return problem.bound("Discrepancy", terms, details)


Margin = Callable[[int, float], float]


@dataclass(frozen=True)
class _StumpsAndModel:
    """The exact empirical terms for a class of stumps, with the model and its complement added."""

    n_columns: int
    gap: float
    joint_error: float | None

    @classmethod
    def search(cls, problem: Problem, thresholds: int, bound: str) -> _StumpsAndModel:
        classes = binary_classes(problem.losses, bound)
        problem.require_lambda(JOINT_ERROR)
        problem.assumptions.append(
            f"The class is the model and stumps with up to {thresholds} thresholds or levels a column."
        )
        samples = problem.samples
        predicted, actual = np.hstack(
            [votes(losses, classes) for losses in (problem.losses, problem.target_losses)]
        )
        stumps = [
            *grow_stumps(samples, thresholds),
            Stumps(predicted.astype(int), np.array([[-1.0, 1], [1, 1]])),
        ]
        if limit := pair_limit(stumps):
            raise NotApplicable(f"{limit} Use fewer columns or thresholds.")
        gap = disagreement_gaps(stumps, Splits.draw(samples.is_target, 0, samples.rng))[0]
        joint_error = None
        if problem.lambda_ is None:
            weight = np.zeros(samples.n_rows)
            weight[: samples.n_source] = 1 / samples.n_source
            weight[samples.n_source + problem.labelled] = 1 / len(problem.labelled)
            signed = weight * (2 * actual - 1)
            agreement = max(
                np.abs(s.signs @ np.bincount(s.cell, signed, s.signs.shape[1])).max() for s in stumps
            )
            joint_error = max(0.0, 1 - agreement / 2)
        return cls(len(samples.table.columns), float(gap), joint_error)

    def labellings(self, n_rows: int) -> int:
        """Bound the labellings by stumps at any threshold, which covers a grid read off the data."""
        return 2 * self.n_columns * (n_rows + 2) + 2

    def terms(self, problem: Problem, source: Margin, gap: Margin, best: Margin) -> dict[str, float]:
        """Add each margin to its term. `best` must hold for the whole class at once."""
        samples = problem.samples
        part = problem.delta / (3 if self.joint_error is None else 5)
        terms = {
            "source_risk": problem.losses.values.mean(),
            "source_sampling": source(samples.n_source, part),
            "distance": self.gap,
            "distance_sampling": gap(samples.n_source, part) + gap(samples.n_target, part),
            "lambda": problem.lambda_ if self.joint_error is None else self.joint_error,
        }
        if self.joint_error is not None:
            terms["lambda_sampling"] = best(samples.n_source, part) + best(len(problem.labelled), part)
        return terms


def _zero_one(problem: Problem, thresholds: int) -> tuple[dict[str, float], dict[str, Any]]:
    found = _StumpsAndModel.search(problem, thresholds, "discrepancy")

    def uniform(hypotheses: int) -> Margin:
        # Massart's lemma bounds the Rademacher complexity by the number of labellings.
        return lambda m, part: (
            math.sqrt(2 * hypotheses * math.log(found.labellings(m)) / m) + hoeffding(m, part)
        )

    return found.terms(problem, hoeffding, uniform(2), uniform(1)), {"distance": found.gap}
