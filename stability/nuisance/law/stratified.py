"""The law of μ given Z where there is no Z, or Z has few values: exact quantiles in each stratum."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stability.arrays import Floats
from stability.nuisance.cells import Cells
from stability.nuisance.conditional_loss import ConditionalLoss, Rows
from stability.nuisance.law.base import Placement
from stability.nuisance.law.empirical import Empirical
from stability.nuisance.link import Link

_GRID_STEPS = 200


@dataclass(frozen=True)
class _Strata:
    empirical: Empirical
    link: Link

    def quantiles(self, levels: Floats) -> Floats:
        return self.link.to_response(self.empirical.quantiles(levels))

    def atoms(self) -> tuple[Floats, Floats]:
        values, masses = self.empirical.grid(_GRID_STEPS)
        return self.link.to_response(values), np.broadcast_to(masses, values.shape)


class StratifiedLaw:
    def __init__(self, rows: Rows, cells: Cells, conditional_loss: ConditionalLoss) -> None:
        self.conditional_loss, self.cells = conditional_loss, cells
        self.method = "quantiles within each value of Z" if cells.columns else "quantiles of all rows"
        self.flexibility = (len(cells) - 1) / len(rows)
        self.strata = _Strata(
            Empirical(conditional_loss.margin(rows), cells.of(rows.immutable), rows.weight),
            conditional_loss.link,
        )

    def place(self, rows: Rows) -> Placement:
        margin, empirical = self.conditional_loss.margin(rows), self.strata.empirical
        stratum = self.cells.of(rows.immutable)
        unseen = stratum == len(self.cells)
        stratum[unseen] = 0
        below, tied = empirical.rank(margin, stratum)
        # Nothing is known of how W varies at a new value of Z, so such a row keeps its weight.
        below[unseen], tied[unseen] = 0, 1
        return Placement(self.conditional_loss.link.to_response(margin), below, tied, self.strata, stratum)
