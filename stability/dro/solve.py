"""The worst case of one vector of losses."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stability.arrays import Floats
from stability.checks import check_number
from stability.dro.checks import bare_rows, check_set, masses_of
from stability.dro.constraints import MeanConstraint, constrained_weights
from stability.errors import InputError, SolverError
from stability.plain import plain
from stability.sets import UncertaintySet

_LARGEST_GAP = 1e-5  # as a share of the losses' range
_MOST_WEIGHTS = 1_000_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """A worst case. For a set of several sizes, each attribute but `within` has an entry for each size.

    Attributes
    ----------
    within : UncertaintySet
    risk : float
        The largest mean loss in the set.
    weights : array of shape (rows,)
        L for each row. Its mean under the sample weights is 1, less `top_mass`.
    threshold, multiplier : float
        The dual variables η and λ. λ is the risk's slope in the radius, and infinite at radius 0.
    duality_gap : float
        The dual objective, an upper bound, less `risk`. Rounding can make it slightly negative.
    top_mass : float
        The mass moved to the unseen outcome `top`.
    constraint_multipliers : array of shape (constraints,)
        The risk's slope in each constraint's limit.
    """

    within: UncertaintySet
    risk: Any
    weights: Floats
    threshold: Any
    multiplier: Any
    duality_gap: Any
    top_mass: Any
    constraint_multipliers: Floats

    def to_dict(self) -> dict[str, Any]:
        """Return the solution as strict JSON values."""
        numbers = {name: getattr(self, name) for name in _Case._fields}
        return plain({"set": self.within.to_dict(), "sizes": self.within.sizes, **numbers})

    def __repr__(self) -> str:
        shown = {self.within.size_name: self.within.sizes}
        shown |= {name: getattr(self, name) for name in ("risk", "threshold", "multiplier", "duality_gap")}
        table = np.column_stack(list(shown.values()))
        lines = ["".join(f"{name:>13}" for name in shown)]
        lines += ["".join(f"{number:>13.6g}" for number in line) for line in table]
        return "\n".join([f"Worst case of {self.weights.shape[-1]:,} losses within {self.within!r}", *lines])


class _Case(NamedTuple):
    risk: float
    weights: Floats
    threshold: float
    multiplier: float
    duality_gap: float
    top_mass: float
    constraint_multipliers: Floats


def worst_case(
    losses: Any,
    within: UncertaintySet,
    sample_weight: Any = None,
    *,
    constraints: MeanConstraint | Sequence[MeanConstraint] = (),
    top: float | None = None,
) -> Solution:
    """Find the reweighting in a set that has the largest mean loss.

    This solves sup {E[Lℓ] : L ≥ 0, E[L] = 1, E[f(L)] ≤ ρ} exactly for the rows given, through its
    dual inf over λ ≥ 0, η of E[λ f*((ℓ − η)/λ)] + λρ + η. For a population's worst case, with an
    interval, use `stability.worst_case_risk`.

    Parameters
    ----------
    losses : array of shape (rows,)
    within : UncertaintySet
        One size gives scalars, and several give arrays.
    sample_weight : array of shape (rows,), optional
        The unshifted distribution. A row of weight zero is outside it, and gets L = 0.
    constraints : MeanConstraint or list of them, optional
        Means that the worst case must keep.
    top : float, optional
        The largest loss possible. A set that reaches past the sample may move mass there.

    Returns
    -------
    Solution

    Raises
    ------
    InputError
        For a loss that is not finite, or constraints that no distribution in the set meets.
    SolverError
        If the solver fails, or the dual does not confirm its answer.

    Examples
    --------
    >>> from stability import TotalVariation
    >>> solution = worst_case([1, 2, 3, 10], TotalVariation(0.1))
    >>> round(solution.risk, 6), solution.weights
    (4.9, array([0.6, 1. , 1. , 1.4]))
    """
    sizes = check_set(within).sizes
    if isinstance(losses, str) or not hasattr(losses, "__len__") or getattr(losses, "ndim", 1) == 0:
        raise InputError(f"losses must be a vector of numbers, not {losses!r:.80}.")
    rows = bare_rows(len(losses), "losses", sample_weight=sample_weight)
    if rows.n_rows * len(sizes) > _MOST_WEIGHTS:
        raise InputError(f"Rows × sizes may be at most {_MOST_WEIGHTS:,}. Solve for fewer sizes at a time.")
    listed = list(constraints) if isinstance(constraints, list | tuple) else [constraints]
    kept = [each for each in listed if isinstance(each, MeanConstraint)]
    if len(kept) < len(listed):
        raise InputError("constraints must be a MeanConstraint, or a list of them.")
    present = slice(None) if rows.weight is None else rows.weight > 0
    values = rows.frame.numbers(losses, "The loss")[present]
    masses = masses_of(rows.weight, rows.n_rows)[present]
    columns = np.array([rows.frame.numbers(each.values, "A constraint's value")[present] for each in kept])
    if top is not None:
        check_number("top, the largest loss possible,", top, values.max())
        if kept:
            raise InputError(
                "top cannot go with constraints: their values are unknown for an unseen outcome."
            )

    cases = []
    for size in sizes.tolist():
        case = _solve(
            values, masses, within, size, top if within.reaches_past_sample else None, columns, kept
        )
        if rows.weight is not None:
            weights = np.zeros(rows.n_rows)
            weights[present] = case.weights
            case = case._replace(weights=weights)
        cases.append(case)
    return Solution(within, *(cases[0] if len(cases) == 1 else map(np.array, zip(*cases, strict=True))))


def _solve(
    losses: Floats,
    masses: Floats,
    within: UncertaintySet,
    size: float,
    top: float | None,
    columns: Floats,
    constraints: list[MeanConstraint],
) -> _Case:
    # Measuring down from the largest loss keeps the digits of losses that share a large offset.
    peak = float(losses.max())
    values, room = losses - peak, 0.0 if top is None else top - peak
    span = room - float(values.min())
    prices: Floats = np.empty(0)
    charged = values
    if constraints:
        weights, prices, charges = constrained_weights(values, masses, within, size, columns, constraints)
        charged = values - charges
    tilt = within.tilt(charged[None], masses[None], size, top=room or None)
    if not constraints:
        weights = tilt.weights[0]
    top_mass = max(1 - float(masses @ weights), 0.0) if room else 0.0
    risk = float((masses * weights) @ values) + top_mass * room

    threshold, multiplier = float(tilt.thresholds[0]), tilt.multiplier
    if size == 0 and within.size_name == "radius" and (tilt.weights == 1).all():
        # The dual only approaches the mean, as λ grows without limit.
        bound = threshold = float(masses @ charged)
        multiplier = math.inf
    else:
        # Any η gives a bound. Rounding it up keeps it inside the dual's domain.
        safe = threshold + 1e-15 * abs(threshold)
        bound = safe + within.dual_value(charged - safe, masses, size, multiplier)
    if not abs(bound - risk) <= _LARGEST_GAP * (span or 1.0):
        raise SolverError(f"The dual does not confirm the worst case: they differ by {bound - risk:.3g}.")
    return _Case(peak + risk, weights, peak + threshold, multiplier, bound - risk, top_mass, prices)
