"""How far a fixed model's plug-in worst case can lie from the true one."""

from __future__ import annotations

import math

from stability.checks import check_count, check_number
from stability.dro.checks import check_set
from stability.errors import InputError, warn
from stability.inference import check_confidence_level
from stability.sets import PowerBall, UncertaintySet


def finite_sample_bound(
    n: int, within: UncertaintySet, *, max_loss: float, confidence_level: float = 0.95
) -> float:
    """Bound the distance between `worst_case(losses, within).risk` and the population's worst case.

    With c = (1 + k(k − 1)ρ)^(1/k), k* = k/(k − 1) and `confidence_level` = 1 − 2·exp(−t), it is

        10 · n^(−1/max(k*, 2)) · c² · M · max(c/(c − 1), 2) · (1/k + √(t + 2 log n)).

    The bound is Duchi and Namkoong's (2018). Its constants were not checked against the paper.

    Parameters
    ----------
    n : int
        The number of independent, equally weighted rows, at least max(k, 3). The model must have
        been fixed before they were seen.
    within : ChiSquare, CressieRead or Renyi
        With k or the order above 1, and one positive radius.
    max_loss : float
        M: every loss lies between 0 and M.
    confidence_level : float

    Returns
    -------
    float
        It comes with a warning if it is M or more, and so says nothing.

    Examples
    --------
    >>> from stability import ChiSquare
    >>> round(finite_sample_bound(10_000_000, ChiSquare(1.0), max_loss=1), 3)
    0.14
    """
    size = check_set(within).size
    if not isinstance(within, PowerBall) or within.k <= 1 or size == 0:
        raise InputError(
            f"The bound needs ChiSquare, or CressieRead or Renyi above 1, at a positive radius, not {within}."
        )
    k = within.k
    check_count("n", n, math.ceil(max(k, 3)))
    check_number("max_loss", max_loss, 0, strict=True)
    t = math.log(2 / (1 - check_confidence_level(confidence_level)))
    rise = math.expm1(math.log1p(k * (k - 1) * within.cressie_read_radius(size)) / k)
    c = 1 + rise
    rate = n ** (-1 / max(k / (k - 1), 2))
    bound = 10 * rate * c**2 * max_loss * max(c / rise, 2) * (1 / k + math.sqrt(t + 2 * math.log(n)))
    if bound >= max_loss:
        warn([f"With {n:,} rows the bound is vacuous: {bound:.3g} is more than the largest loss."])
    return bound
