"""The law of μ given Z in general: learn its location and scale, then its shape within bins of both."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from stability.arrays import Floats, Ints
from stability.nuisance.cells import Cells
from stability.nuisance.conditional_loss import ConditionalLoss, Rows
from stability.nuisance.features import Features
from stability.nuisance.law.base import Placement
from stability.nuisance.law.empirical import Empirical
from stability.nuisance.link import Link
from stability.nuisance.regression import fit_regression

_GRID_STEPS = 24
_ROWS_A_BIN = 250


@dataclass(frozen=True)
class _Rescaled:
    empirical: Empirical
    link: Link
    stratum: Ints
    location: Floats
    scale: Floats

    def _losses(self, standard: Floats) -> Floats:
        margin = standard.astype(self.location.dtype)[self.stratum] * self.scale[:, None]
        return self.link.to_response(margin + self.location[:, None])

    def quantiles(self, levels: Floats) -> Floats:
        return self._losses(self.empirical.quantiles(levels))

    def atoms(self) -> tuple[Floats, Floats]:
        standard, masses = self.empirical.grid(_GRID_STEPS)
        values = self._losses(standard)
        return values, np.broadcast_to(masses, values.shape)


def _cuts(values: Floats, bins: int) -> Floats:
    """Return cuts between bins of about equal count, leaving no bin empty or nearly so."""
    ordered = np.sort(values)
    cuts, start = [], 0
    for cut in ordered[np.arange(1, bins) * len(ordered) // bins]:
        stop = int(ordered.searchsorted(cut))
        if stop - start >= len(ordered) / (2 * bins):
            cuts.append(cut)
            start = stop
    return np.array(cuts, values.dtype)


class LocationScaleLaw:
    method = "learned location and scale given Z"

    def __init__(
        self, rows: Rows, typical: Features, cells: Cells | None, seed: int, conditional_loss: ConditionalLoss
    ) -> None:
        """`typical` is one row of W. `cells` are values of Z so common that each gets bins of its own."""
        self.conditional_loss, self.typical, self.cells = conditional_loss, typical, cells
        margin, base = self._margins(rows)
        options: dict[str, Any] = {"weight": rows.weight, "groups": rows.groups, "seed": seed}
        self.location = fit_regression(rows.immutable, margin - base, linear=True, **options)
        location = self.location.predict(rows.immutable)
        residual = margin - base - location
        self.smallest_scale = 0.02 * float(np.abs(residual).mean()) + 1e-12
        self.scale = fit_regression(rows.immutable, np.abs(residual), trees=False, **options)
        scale = self._scale(rows)

        bins = max(min(len(rows) / _ROWS_A_BIN, len(rows) ** 0.5 / 4), 1)
        self.scale_cuts = _cuts(scale, round(bins**0.35))
        scale_bin = self.scale_cuts.searchsorted(scale, "right")
        self.location_cuts = [
            _cuts(location[scale_bin == number], max(round(bins * np.mean(scale_bin == number)), 1))
            for number in range(len(self.scale_cuts) + 1)
        ]
        # Each row stands in a shared bin, and again in its own cell if it has one.
        shared = self._shared_bin(location, scale)
        own = np.flatnonzero((stratum := self._stratum(rows, shared)) != shared)
        both = np.concatenate([np.arange(len(rows)), own])
        weight = None if rows.weight is None else rows.weight[both]
        self.empirical = Empirical((residual / scale)[both], np.concatenate([shared, stratum[own]]), weight)
        # Bins also blur the law, by about as much as their sampling error shakes it.
        self.flexibility = 2 * (len(self.empirical.last) + len(rows.immutable.dense)) / len(rows)

    def _margins(self, rows: Rows) -> tuple[Floats, Floats]:
        # Taking out what Z does alone leaves a part that may be far smaller, and is all that ranks rows.
        margin = self.conditional_loss.margin(rows)
        base = self.conditional_loss.margin_at(self.typical, rows.immutable)
        return margin, np.zeros_like(margin) if base is None else base

    def _scale(self, rows: Rows) -> Floats:
        return np.maximum(self.scale.predict(rows.immutable), self.smallest_scale)

    def _shared_bin(self, location: Floats, scale: Floats) -> Ints:
        scale_bin = self.scale_cuts.searchsorted(scale, "right")
        shared, start = np.empty(len(scale), int), 0
        for number, cuts in enumerate(self.location_cuts):
            inside = np.flatnonzero(scale_bin == number)
            shared[inside] = start + cuts.searchsorted(location[inside], "right")
            start += len(cuts) + 1
        return shared

    def _stratum(self, rows: Rows, shared: Ints) -> Ints:
        if self.cells is None:
            return shared
        cell, shared_bins = self.cells.of(rows.immutable), sum(len(cuts) + 1 for cuts in self.location_cuts)
        return np.where(cell < len(self.cells), shared_bins + cell, shared)

    def place(self, rows: Rows) -> Placement:
        margin, base = self._margins(rows)
        location, scale = self.location.predict(rows.immutable), self._scale(rows)
        stratum = self._stratum(rows, self._shared_bin(location, scale))
        below, tied = self.empirical.rank((margin - base - location) / scale, stratum)
        link, precision = self.conditional_loss.link, margin.dtype
        rescaled = _Rescaled(
            self.empirical, link, stratum, (base + location).astype(precision), scale.astype(precision)
        )
        return Placement(link.to_response(margin), below, tied, rescaled, slice(None))
