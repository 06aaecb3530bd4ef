"""Decides which boxes are pockets, and how far their margins reach."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from stability.arrays import Bools, Floats, Ints
from stability.nuisance.ratio.boxes import BINS, Box, Scan, inside, surprise

_BEYOND_CHANCE = 7.0  # nats; the best box in pure noise passes about once in a thousand searches
_UNEXPLAINED = 2.0  # nats
_PLAIN = 20.0  # nats, against odds that are known to be too smooth
_TOLERATED_FACTOR = 1.15
_SMALLEST_RISE = 1.5
_LARGEST_SOURCE_SHARE = 0.1
_EMPTY_RISE = 12.0
_MOST_STRAY_ROWS = 20
_MOST_POCKETS = 8
_TRIES = 2
_MARGIN = 0.25  # of a box's width


@dataclass(frozen=True)
class Outline:
    core: Box
    hull: Box
    is_empty: bool


@dataclass(frozen=True)
class Rows:
    """The rows that are searched."""

    bins: Ints
    is_target: Bools
    weight: Floats
    groups: Ints | None

    def counts(self, within: Bools | slice, odds: Floats) -> Floats:
        odds, weight = odds[within], self.weight[within]
        return np.array([weight, weight * self.is_target[within], weight * odds / (1 + odds)])

    def scan(self, odds: Floats, n_jobs: int | None) -> Scan:
        return Scan(self.bins, self.counts(slice(None), odds), n_jobs)

    def evidence(self, within: Bools, odds: Floats) -> float:
        """Return the surprise at the target rows here, less what unequal weights and groups add to it."""
        weight, found, expected = counts = self.counts(within, odds)
        excess = found - expected
        if not excess.any():
            return 0.0
        by_unit = excess if self.groups is None else np.bincount(self.groups[within], excess)
        design_effect = by_unit @ by_unit / (excess @ (excess / np.maximum(weight, 1e-300)))
        return float(surprise(counts.sum(axis=1)) / design_effect)

    def rise(self, within: Bools, odds: Floats) -> float:
        """Return the factor by which the odds fall short here."""
        total, found, expected = self.counts(within, odds).sum(axis=1)
        return float(found / expected * (total - expected) / max(total - found, 0.5)) if expected else 1.0

    def is_pocket(self, within: Bools, smooth: Floats, own: Floats) -> bool:
        """Say whether the target rises here, the source is scarce, and the classifier's odds fall short."""
        source = self.weight * ~self.is_target
        return bool(
            self.rise(within, smooth) > _SMALLEST_RISE
            and source[within].sum() < _LARGEST_SOURCE_SHARE * source.sum()
            and self.evidence(within, _TOLERATED_FACTOR * own) > _UNEXPLAINED
        )

    def is_empty(self, within: Bools, smooth: Floats) -> bool:
        strays = np.count_nonzero(self.weight[within & ~self.is_target])
        return bool(strays <= _MOST_STRAY_ROWS and self.rise(within, smooth) > _EMPTY_RISE)

    def contrast(self, box: Box, odds: Floats) -> float:
        """Return the evidence that the target rises in the box by more than it does around it."""
        core = inside(box, self.bins)
        around = inside(_widened(box, box, _sides(box)), self.bins) & ~core
        return self.evidence(core, odds * max(self.rise(around, odds), 1))

    def hull(self, core: Box, odds: Floats) -> Box:
        """Widen the box on every side, and then each side for as long as the target's excess goes on."""
        box = _widened(core, core, _sides(core))
        while True:
            wider, beyond = [_widened(box, core, [side]) for side in _sides(core)], ~inside(box, self.bins)
            gains = [self.evidence(inside(each, self.bins) & beyond, odds) for each in wider]
            if max(gains) < _UNEXPLAINED:
                return box
            box = wider[int(np.argmax(gains))]


def _sides(box: Box) -> list[tuple[int, bool]]:
    return [(feature, is_upper) for feature in box for is_upper in (False, True)]


def _widened(box: Box, core: Box, sides: list[tuple[int, bool]]) -> Box:
    """Move these sides of the box out by a share of the core's width."""
    for feature, is_upper in sides:
        (start, stop), step = box[feature], max(2, round(_MARGIN * (core[feature][1] - core[feature][0])))
        box = box | {feature: (start, min(stop + step, BINS)) if is_upper else (max(start - step, 0), stop)}
    return box


def outlines(rows: Rows, smooth: Floats, own: Floats, n_jobs: int | None) -> list[Outline]:
    """Search against the smooth odds, where a blurred pocket stands out, and then the classifier's own."""
    found: list[Outline] = []
    expected, tries = own, _TRIES
    while tries and len(found) < _MOST_POCKETS:
        for odds in (expected,) if np.array_equal(smooth, own) else (smooth, expected):
            scan = rows.scan(odds, n_jobs)
            # What the classifier has partly learned is plain enough for a short search.
            box = scan.best(scan.leads(briefly=odds is not expected))
            core = inside(box, rows.bins)
            is_real = rows.evidence(core, odds) > scan.cost(box) + _BEYOND_CHANCE
            least_contrast = _UNEXPLAINED if odds is expected else _PLAIN
            # The top of a smooth rise that the classifier underrates is no pocket: the source is all over it.
            has_edge = is_real and rows.contrast(box, odds) > scan.cost(box) + least_contrast
            if has_edge and rows.is_pocket(core, smooth, own):
                hull = rows.hull(box, np.maximum(smooth, odds))
                found.append(Outline(box, hull, rows.is_empty(core, smooth)))
                rows = replace(rows, weight=rows.weight * ~inside(hull, rows.bins))
                break
        else:
            if not is_real:
                break
            # This box is no pocket, but it may hide one.
            expected, tries = np.where(core, expected * rows.rise(core, expected), expected), tries - 1
    return found
