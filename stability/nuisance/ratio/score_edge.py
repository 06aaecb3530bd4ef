"""Finds a pocket of target rows that the classifier ranks highest, but whose size its odds cannot explain.

A smooth model blurs a region with no source rows into a mild rise, with source rows on its slopes.
That looks like an ordinary tail by ranks alone, so here the counts are held against the odds.
"""

from __future__ import annotations

import numpy as np

from stability.arrays import Floats
from stability.nuisance.ratio.samples import Samples

_TOLERATED_FACTOR = 2.0
_CLEAR = 4.0  # standard errors


def pocket_edge(log_ratio: Floats, samples: Samples, edges: Floats) -> float:
    """Return the lowest edge past which the target clearly outweighs the weighted source, or infinity."""
    rows = np.flatnonzero(log_ratio >= edges.min(initial=np.inf))
    score, in_target = log_ratio[rows], samples.is_target[rows]
    source_total, target_total = (samples.weight[side].sum() for side in (samples.source, samples.target))
    if not target_total:
        return np.inf
    odds = np.exp(np.minimum(score, np.log(samples.n_source)))
    excess = samples.weight[rows] * np.where(
        in_target, 1 / target_total, -_TOLERATED_FACTOR * odds / source_total
    )
    unit = np.arange(len(rows)) if samples.groups is None else samples.groups[rows]
    for edge in np.sort(edges):
        # The source rows on the edge stand for the target rows just past it.
        by_unit = np.bincount(unit, excess * np.where(in_target, score > edge, score >= edge))
        if by_unit.sum() > _CLEAR * np.linalg.norm(by_unit):
            return float(edge)
    return np.inf
