"""How far a set of weights can be trusted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from stability.arrays import Bools, Floats
from stability.inputs.table import Column, Table
from stability.nuisance.ratio.samples import Samples, effective_size
from stability.nuisance.ratio.tails import tail_shape
from stability.parallel import Workers
from stability.plain import plain

_TOLERATED_IMBALANCE = 0.1

POOR_RATIO = "The classifier may have missed a part of the shift."
MORE_THAN_LABEL_SHIFT = "A change of class shares does not explain that, so this is more than a label shift."


@dataclass(frozen=True)
class WeightDiagnostics:
    """Checks on the weights of the source's rows.

    Attributes
    ----------
    effective_sample_size : float
        (Σw)² / Σw²: how many unweighted rows the weighted source is worth.
    largest_weight : float
    tail_shape : float
        The Pareto shape of the largest weights. Past 0.5, their variance is infinite.
    heavy_tail : bool
        Whether the tail is too heavy for an interval from the central limit theorem.
    uncovered : float
        The share of the target that lies where the source has no rows.
    balance, balance_before : dict of str to float
        For each column, the standardised difference between the source and the covered part of the
        target, with and without the weights. A category shows its worst level.
    """

    effective_sample_size: float
    largest_weight: float
    tail_shape: float
    heavy_tail: bool
    uncovered: float
    balance: dict[str, float]
    balance_before: dict[str, float]

    @classmethod
    def of(
        cls,
        weights: Floats,
        table: Table,
        samples: Samples,
        outside: Bools,
        heavy_tail: bool,
        n_jobs: int | None,
    ) -> WeightDiagnostics:
        covered = samples.without(outside).weight
        before, target = covered[samples.source], covered[samples.target]
        after = before * weights
        calls = [(column, samples, (after, before), target) for column in table.columns]
        balances = list(Workers(n_jobs).run(_imbalances, calls, "Checking", len(calls)))
        return cls(
            effective_sample_size=effective_size(after),
            largest_weight=float(weights.max()),
            tail_shape=tail_shape(weights[samples.weight[samples.source] > 0]),
            heavy_tail=heavy_tail,
            uncovered=samples.mean(outside, samples.target),
            balance={name: pair[0] for name, pair in zip(table.names, balances, strict=True)},
            balance_before={name: pair[1] for name, pair in zip(table.names, balances, strict=True)},
        )

    def imbalance_doubts(self, samples: Samples, cause: str) -> list[str]:
        """Name the column that the weights balance worst, if that is more than chance."""
        target_size = effective_size(samples.weight[samples.target]) * (1 - self.uncovered)
        if self.heavy_tail or not self.balance or not self.effective_sample_size or not target_size:
            return []
        name, worst = max(self.balance.items(), key=lambda item: item[1])
        if worst < _TOLERATED_IMBALANCE + 4 * np.sqrt(1 / self.effective_sample_size + 1 / target_size):
            return []
        return [
            f"After weighting, {name!r} still differs from the target by {worst:.2g} standard "
            f"deviations. {cause}"
        ]

    def to_dict(self) -> dict[str, Any]:
        return plain(self)


def _imbalances(
    column: Column, samples: Samples, source_weights: tuple[Floats, ...], target_weight: Floats
) -> list[float]:
    if not target_weight.any() or not all(weight.any() for weight in source_weights):
        return [0.0] * len(source_weights)
    target_mean, target_variance = _moments(column.take(samples.target), target_weight)
    sources = [_moments(column.take(samples.source), weight) for weight in source_weights]
    spread = np.sqrt((target_variance + sources[-1][1]) / 2)
    varies = spread > 1e-12 * np.abs(target_mean)
    return [
        float(np.max(np.abs(mean - target_mean)[varies] / spread[varies], initial=0)) for mean, _ in sources
    ]


def _moments(column: Column, weight: Floats) -> tuple[Floats, Floats]:
    """Return means and variances: of a category's indicators, or of a number and its missingness."""
    if column.kind == "category":
        shares = np.bincount(column.values, weight, len(column.levels)) / weight.sum()
        return shares, np.abs(shares * (1 - shares))
    values, share = column.values, 0.0
    if (missing := column.is_missing()).any():
        share = weight @ missing / weight.sum()
        values, weight = np.where(missing, 0, values), weight * ~missing
    total = weight.sum() or np.nan
    mean = weight @ values / total
    centred = values - mean
    variance = weight @ np.square(centred, out=centred) / total
    return np.array([mean, share]), np.array([variance, abs(share * (1 - share))])
