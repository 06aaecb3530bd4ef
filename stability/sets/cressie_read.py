"""Balls of the Cressie-Read divergences, and the named divergences among them."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from stability.arrays import Floats
from stability.checks import check_number
from stability.errors import InputError
from stability.sets.base import Tilt, UncertaintySet
from stability.sets.laws import Laws, untilted
from stability.sets.power_dual import PowerDual
from stability.sets.powers import box_cox, generator, inverse_box_cox


class PowerBall(UncertaintySet):
    """A set that is a Cressie-Read ball of index `k`, whatever its radius is measured in."""

    k: float
    _factor: ClassVar[float] = 1.0  # the set's own f, over f_k

    def cressie_read_radius(self, size: float) -> float:
        """Return the bound on E[f_k(L)] that gives the same set."""
        return size / self._factor

    @property
    def reaches_past_sample(self) -> bool:
        return self.k < 1

    def excess(self, weights: Floats, size: float) -> Floats:
        return self._factor * (generator(weights, self.k) - self.cressie_read_radius(size))

    def sensitivity(self, weights: Floats) -> Floats:
        """Return 1/f″(L): how fast each positive weight grows with (ℓ − η)/λ."""
        with np.errstate(divide="ignore", over="ignore"):
            return np.where(weights > 0, weights ** (2 - self.k), 0) / self._factor

    def tilt(
        self,
        values: Floats,
        masses: Floats,
        size: float,
        *,
        multiplier: float | None = None,
        top: float | None = None,
    ) -> Tilt:
        if size == 0:
            return untilted(values)
        dual = PowerDual(Laws.of(values, masses, top if self.reaches_past_sample else None), self.k)
        if multiplier is None:
            tilt = dual.at_radius(self.cressie_read_radius(size))
        else:
            tilt = dual.at_multiplier(multiplier * self._factor)
        return Tilt(tilt.weights, tilt.thresholds, tilt.multiplier / self._factor)

    def dual_value(self, values: Floats, masses: Floats, size: float, multiplier: float) -> float:
        if multiplier == 0:
            return 0.0 if values.max() <= 0 else math.inf
        price = multiplier * self._factor
        scaled = values / price
        if self.k == 2:
            np.maximum(scaled, -1, out=scaled)
            conjugate = masses @ scaled + masses @ np.square(scaled, out=scaled) / 2
        elif (self.k - 1) * scaled.max() < -1 - 1e-9 and self.k < 1:
            return math.inf
        else:
            with np.errstate(divide="ignore", over="ignore"):
                conjugate = masses @ box_cox(inverse_box_cox(scaled, self.k - 1), self.k)
        return price * (float(conjugate) + self.cressie_read_radius(size))

    def convex_excess(self, weights: Any, masses: Floats, size: float) -> Any:
        import cvxpy as cp

        k = self.k
        if k == 2:
            budget = 2 * self.cressie_read_radius(size) * masses.sum()
            return cp.norm(cp.multiply(np.sqrt(masses), weights - 1)) - math.sqrt(budget)
        if k == 1:
            divergence = masses @ (1 - weights - cp.entr(weights))
        elif k == 0:
            divergence = masses @ (weights - 1 - cp.log(weights))
        else:
            divergence = masses @ (cp.power(weights, k) - k * weights + k - 1) / (k * (k - 1))
        return divergence - self.cressie_read_radius(size) * masses.sum()


class KL(PowerBall):
    """A Kullback-Leibler ball: E[L log L] ≤ radius.

    Its worst case is finite only for a loss with exponential moments.

    Parameters
    ----------
    radius : float or list of float
        In nats. A subpopulation of share p lies at −log p.
    """

    kind = "kl"
    k = 1.0

    def __init__(self, radius: ArrayLike) -> None:
        super().__init__(radius)


class ChiSquare(PowerBall):
    """A χ² ball: E[(L − 1)²] ≤ radius. It equals `CressieRead(2, radius / 2)`.

    Parameters
    ----------
    radius : float or list of float
        The variance of the weights. A subpopulation of share p lies at 1/p − 1.
    """

    kind = "chi_square"
    k = 2.0
    _factor = 2.0

    def __init__(self, radius: ArrayLike) -> None:
        super().__init__(radius)


class CressieRead(PowerBall):
    """A Cressie-Read ball: E[(L^k − kL + k − 1)/(k(k − 1))] ≤ radius.

    Parameters
    ----------
    k : float
        Any real number. 1 is KL and 0 is reverse KL. A smaller k allows larger weights on rare
        rows, and below 1 the set reaches past the sample.
    radius : float or list of float
        The bound on the divergence.
    """

    kind = "cressie_read"

    def __init__(self, k: float, radius: ArrayLike) -> None:
        check_number("The k of CressieRead", k)
        self.k = float(k)
        super().__init__(radius)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "k": self.k}


class Renyi(PowerBall):
    """A Rényi ball: log E[L^order]/(order − 1) ≤ radius.

    Its multiplier is that of the equal Cressie-Read ball, of index `order`.

    Parameters
    ----------
    order : float
        A positive number. 1 is KL. Below 1 the set reaches past the sample.
    radius : float or list of float
        In nats. A subpopulation of share p lies at −log p, at every order.
    """

    kind = "renyi"

    def __init__(self, order: float, radius: ArrayLike) -> None:
        check_number("The order of Renyi", order)
        self.order = self.k = float(order)
        if order <= 0:
            raise InputError(f"The order of Renyi must be positive, but is {order:g}.")
        super().__init__(radius)

    def _checked(self, sizes: ArrayLike) -> Floats:
        checked = super()._checked(sizes)
        if (self.order - 1) * checked.max() > 200:
            raise InputError(
                "Renyi needs (order − 1) × radius to be at most 200. "
                "At a high order the set is close to Subsample(1 - exp(-radius))."
            )
        return checked

    def cressie_read_radius(self, size: float) -> float:
        return float(box_cox(np.asarray(size), self.order - 1)) / self.order

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "order": self.order}
