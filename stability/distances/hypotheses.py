"""Distances that only count the shift that a class of hypotheses can see."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from stability.checks import check_choice, check_number
from stability.distances.classifier import classifier_gap
from stability.distances.halfspaces import measure_halfspaces
from stability.distances.moments import measure_moments
from stability.distances.result import Distance, Measurement
from stability.distances.samples import PERMUTATIONS, Samples, read_samples
from stability.distances.stumps import THRESHOLDS, grow_stumps, measure_stumps, pair_limit
from stability.errors import InputError, warn


def h_divergence(
    X: Any,
    X_target: Any,
    *,
    hypotheses: str = "stumps",
    thresholds: int = THRESHOLDS,
    columns: Sequence[Any] | None = None,
    transform: Any = None,
    permutations: int = PERMUTATIONS,
    random_state: int = 0,
) -> Distance:
    """Return d_H = 2 sup |P(h = 1) − Q(h = 1)| over a class of classifiers, from 0 to 2.

    Parameters
    ----------
    X, X_target : frame or array
        Source and target rows, with the same columns.
    hypotheses : {"stumps", "linear", "boosting"}
        For stumps, the supremum on the samples is exact. For halfspaces and for the default boosted
        classifier, the result is a held-out lower bound.
    thresholds : int
        The stumps' grid. A number is cut at this many evenly spaced pooled quantiles, or after each
        value if it has fewer, and by whether it is missing. A category is tested for each of this
        many of its commonest levels.
    columns, transform, permutations, random_state
        As in `total_variation`.

    Returns
    -------
    Distance
    """
    samples = read_samples(X, X_target, columns, transform, permutations, random_state)
    measured = _largest_gap(samples, hypotheses, thresholds, paired=False).times(2)
    return samples.distance("H-divergence", measured, warn(samples.doubts))


def h_delta_h_divergence(
    X: Any,
    X_target: Any,
    *,
    hypotheses: str | None = None,
    thresholds: int = THRESHOLDS,
    columns: Sequence[Any] | None = None,
    transform: Any = None,
    permutations: int = PERMUTATIONS,
    random_state: int = 0,
) -> Distance:
    """Return d_HΔH = 2 sup |P(h ≠ h′) − Q(h ≠ h′)| over pairs of classifiers, from 0 to 2.

    Parameters
    ----------
    X, X_target : frame or array
        Source and target rows, with the same columns.
    hypotheses : {"stumps", "linear", "boosting"}, optional
        As in `h_divergence`. By default stumps, or "linear" where the exact search is past its limit.
    thresholds : int
        As in `h_divergence`.
    columns, transform, permutations, random_state
        As in `total_variation`.

    Returns
    -------
    Distance
    """
    samples = read_samples(X, X_target, columns, transform, permutations, random_state)
    measured = _largest_gap(samples, hypotheses, thresholds, paired=True).times(2)
    return samples.distance("HΔH-divergence", measured, warn(samples.doubts))


def discrepancy(
    X: Any,
    X_target: Any,
    *,
    loss: str = "zero_one",
    hypotheses: str | None = None,
    thresholds: int = THRESHOLDS,
    radius: float = 1.0,
    standardize: bool = True,
    intercept: bool = True,
    columns: Sequence[Any] | None = None,
    transform: Any = None,
    permutations: int = PERMUTATIONS,
    random_state: int = 0,
) -> Distance:
    """Return sup |E_P ℓ(h, h′) − E_Q ℓ(h, h′)| over pairs of hypotheses.

    For 0–1 loss this is d_HΔH / 2. For squared loss and the models w·x with ‖w‖ ≤ r, it is
    4r²·‖E_P[xxᵀ] − E_Q[xxᵀ]‖, in the spectral norm.

    Parameters
    ----------
    X, X_target : frame or array
        Source and target rows, with the same columns.
    loss : {"zero_one", "squared_error"}
    hypotheses, thresholds
        As in `h_delta_h_divergence`. Squared loss takes only "linear".
    radius : float
        For squared loss, the largest norm r of the coefficients.
    standardize : bool
        For squared loss, whether each number is centred and scaled on the pooled rows.
    intercept : bool
        For squared loss, whether x has a constant coordinate. Its coefficient counts in the norm.
    columns, transform, permutations, random_state
        As in `total_variation`.

    Returns
    -------
    Distance
    """
    check_choice("loss", loss, ["zero_one", "squared_error"])
    check_number("radius", radius, 0, strict=True)
    if loss == "squared_error" and hypotheses not in (None, "linear"):
        raise InputError(f'The discrepancy for squared loss needs hypotheses="linear", not {hypotheses!r}.')
    samples = read_samples(X, X_target, columns, transform, permutations, random_state)
    if loss == "zero_one":
        measured = _largest_gap(samples, hypotheses, thresholds, paired=True)
    else:
        measured = measure_moments(samples, radius, standardize, intercept)
    measured = replace(measured, details={"loss": loss, **measured.details})
    return samples.distance("Discrepancy", measured, warn(samples.doubts))


def _largest_gap(samples: Samples, hypotheses: str | None, thresholds: int, *, paired: bool) -> Measurement:
    if hypotheses in (None, "stumps"):
        stumps = grow_stumps(samples, thresholds)
        if hypotheses or not paired or not pair_limit(stumps):
            return measure_stumps(samples, stumps, thresholds, paired=paired)
        hypotheses = "linear"
    check_choice("hypotheses", hypotheses, ["stumps", "linear", "boosting"])
    if hypotheses == "linear":
        measured = measure_halfspaces(samples, paired=paired)
    else:
        # A classifier is its own disagreement with a constant, so it bounds both suprema.
        measured = classifier_gap(samples, None)
    return replace(measured, details={"hypotheses": hypotheses, **measured.details})
