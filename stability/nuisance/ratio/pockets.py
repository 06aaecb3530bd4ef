"""Pockets of the target, bounded in a few columns, that hold more rows than the weighted source explains.

A classifier misses such a pocket or blurs it, and its few source rows may all lie at its rim. So no
weight is raised to fill it: the target's excess there is counted as mass of unknown loss.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from stability.arrays import Floats, Ints
from stability.inputs.table import Table
from stability.nuisance.encoder import Encoder
from stability.nuisance.ratio.blocks import by_blocks
from stability.nuisance.ratio.boxes import inside, quantile_cuts, to_bins
from stability.nuisance.ratio.classifier import DomainClassifier
from stability.nuisance.ratio.pocket_search import Outline, Rows, outlines
from stability.nuisance.ratio.samples import Learning, Samples

_MOST_ROWS = 100_000
_ROWS_FOR_CUTS = 4_000
_STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Pocket:
    """The rows of a box, and of a margin around it that holds what a box cannot follow."""

    core: Ints
    margin: Ints
    is_empty: bool


def find_pockets(
    table: Table, samples: Samples, classifier: DomainClassifier, learning: Learning
) -> tuple[Pocket, ...]:
    """Search a capped number of each sample's rows, and mark all the rows. No row is in two pockets."""
    rng, encoder = np.random.default_rng(learning.seed), classifier.encoder
    sides = [
        side.start + np.flatnonzero(samples.weight[side] > 0) for side in (samples.source, samples.target)
    ]
    chosen = np.concatenate(
        [np.sort(rng.choice(rows, _MOST_ROWS, False)) if len(rows) > _MOST_ROWS else rows for rows in sides]
    )
    dense = encoder.encode(table.take(rng.choice(chosen, _ROWS_FOR_CUTS))).dense
    if not len(dense) or not all(map(len, sides)):
        return ()
    cuts, is_target, weight = quantile_cuts(dense), samples.is_target[chosen], samples.weight[chosen]
    bins = by_blocks(lambda block: _bins(table, encoder, cuts, chosen[block]), len(chosen), learning.n_jobs)
    rows = Rows(bins, is_target, weight, None if samples.groups is None else samples.groups[chosen])
    prior, widest = weight[is_target].sum() / weight[~is_target].sum(), np.log(samples.n_source)
    smooth, own = (
        prior * np.exp(log_ratio[chosen].clip(-widest, widest))
        for log_ratio in (classifier.smooth_log_ratio, classifier.log_ratio)
    )
    if not (found := outlines(rows, smooth, own, learning.n_jobs)):
        return ()
    zone = by_blocks(partial(_zones, found, table, encoder, cuts), len(samples), learning.n_jobs)
    return tuple(
        Pocket(np.flatnonzero(zone == at), np.flatnonzero(zone == len(found) + at), outline.is_empty)
        for at, outline in enumerate(found)
    )


def _bins(table: Table, encoder: Encoder, cuts: Floats, rows: Ints | slice) -> Ints:
    return to_bins(encoder.encode(table.take(rows)).dense, cuts)


def _zones(found: list[Outline], table: Table, encoder: Encoder, cuts: Floats, rows: slice) -> Ints:
    """Return each row's first box among the cores and then the hulls, or -1."""
    bins = _bins(table, encoder, cuts, rows)
    boxes = [outline.core for outline in found] + [outline.hull for outline in found]
    return np.select([inside(box, bins) for box in boxes], range(len(boxes)), -1).astype(np.int8)


def explained_share(rows: Ints, weights: Floats, samples: Samples, standard_errors: float) -> float:
    """Return the source's mass in these rows over the target's, moved by so many standard errors."""
    in_target = samples.is_target[rows]
    source_total, target_total = (samples.weight[side].sum() for side in (samples.source, samples.target))
    mass = samples.weight[rows] * weights[rows] / np.where(in_target, target_total, source_total)
    if not mass[in_target].any():
        return 1.0
    by_unit = mass if samples.groups is None else np.bincount(samples.groups[rows], mass)
    return float((mass[~in_target].sum() + standard_errors * np.linalg.norm(by_unit)) / mass[in_target].sum())


def without_excess(pockets: Sequence[Pocket], weights: Floats, kept: Floats, samples: Samples) -> Floats:
    """Lower the target's kept share in each core and margin to the least that the weighted source shows."""
    if not pockets:
        return kept
    both = samples.join(weights, kept)
    for rows in (rows for pocket in pockets for rows in (pocket.core, pocket.margin)):
        share = explained_share(rows, both, samples, -_STANDARD_ERRORS)
        both[rows] *= np.clip(share, 0, 1)
    return both[samples.target]
