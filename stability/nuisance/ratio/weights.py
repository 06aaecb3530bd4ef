"""The target's density over the source's, and the part of the target for which the source can speak."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import isotonic_regression

from stability.arrays import Bools, Floats
from stability.inputs.table import Table
from stability.nuisance.ratio.classifier import DomainClassifier, fit_classifier
from stability.nuisance.ratio.overlap import Overlap, in_gaps
from stability.nuisance.ratio.pockets import Pocket, explained_share, find_pockets, without_excess
from stability.nuisance.ratio.samples import Learning, Samples, effective_size
from stability.nuisance.ratio.score_edge import pocket_edge
from stability.nuisance.ratio.tails import Ranking, weight_cap

# The classifier blurs an edge, so a few source rows may score as high as the target rows beyond it.
_STRAY_SOURCE_ROWS = (0, 1, 2, 3, 5, 8, 12, 20)
_TOLERATED_MASS = 0.15
_CLEAR = 3.0  # standard errors

HEAVY_TAIL = (
    "The weights have a heavy tail: a few source rows stand for much of the target, and a mean "
    "weighted by them may have no finite variance."
)
THIN_POCKET = "The target has a pocket in which the source has few rows, and the weights there are too low."


@dataclass(frozen=True)
class Reweighting:
    """Weights that carry the source to a part of the target.

    `kept` is the share of each target row that they stand for: 0 outside the source, cap / ratio
    where the ratio was clipped, and less than 1 in a pocket. Nothing is known of the rest.
    """

    weights: Floats
    kept: Floats
    cap: float = np.inf


@dataclass(frozen=True)
class Ratio:
    """A fitted ratio. Its arrays hold the source's rows and then the target's, each out of fold."""

    samples: Samples
    classifier: DomainClassifier
    overlap: Overlap
    outside: Bools
    slow_thinning: bool
    """Whether the covered target thins out along the classifier's score too slowly for a finite variance."""
    pockets: tuple[Pocket, ...]

    @cached_property
    def values(self) -> Floats:
        return self._checked(self.classifier.log_ratio, self._own_odds, self.overlap.rows)

    def predict(self, table: Table) -> Floats:
        log_ratio = self.classifier.predict(table)
        return self._checked(log_ratio, self._odds(log_ratio), in_gaps(self.overlap.gaps, table))

    @cached_property
    def heavy_tail(self) -> bool:
        weight = self._covered.weight[self.samples.source]
        rows_left = effective_size(weight * self.values[self.samples.source])
        return self.slow_thinning or 0 < rows_left < weight_cap(round(effective_size(weight)))

    def reweighting(self, cap: float = np.inf) -> Reweighting:
        """Return weights up to `cap`. A heavy tail is clipped whatever the cap."""
        values = self.values
        if self.heavy_tail:
            values = np.interp(self.classifier.log_ratio, *self._counted(open_ended=True))
            cap = min(cap, weight_cap(self.samples.n_source))
        if not (values[~self.outside] > cap).any():
            cap = np.inf
        kept = np.divide(cap, values, out=np.ones(len(values)), where=values > cap) * ~self.outside
        weights = np.where(self.outside, 0, np.minimum(values, cap))
        for rows in (np.concatenate([pocket.core, pocket.margin]) for pocket in self.pockets):
            # The classifier spreads a pocket's mass over the source rows near it, and so hides the excess.
            weights[rows] = np.minimum(weights[rows], np.exp(self.classifier.smooth_log_ratio[rows]))
        weights, kept = weights[self.samples.source], kept[self.samples.target]
        return Reweighting(weights, without_excess(self.pockets, weights, kept, self.samples), cap)

    def kept_by(self, weights: Floats) -> Floats:
        """Return the share of each target row that given weights stand for. They may fill a thin pocket."""
        kept = 1.0 - self.outside[self.samples.target]
        both = self.samples.join(weights, kept)
        unfilled = [
            pocket
            for pocket in self.pockets
            if pocket.is_empty or explained_share(pocket.core, both, self.samples, _CLEAR) < 1
        ]
        return without_excess(unfilled, weights, kept, self.samples)

    @cached_property
    def _covered(self) -> Samples:
        return self.samples.without(self.outside)

    @cached_property
    def _own_odds(self) -> Floats:
        return self._odds(self.classifier.log_ratio)

    def _checked(self, log_ratio: Floats, odds: Floats, in_gap: Bools) -> Floats:
        values = np.interp(log_ratio, *self._steps) if self._is_off_scale else odds
        return np.where(in_gap, self.samples.n_source, values)  # no sample can show a ratio beyond its size

    def _odds(self, log_ratio: Floats) -> Floats:
        """Return the classifier's odds, but no very large weight that counts do not bear out."""
        share = 1 - self.samples.mean(self.overlap.rows, self.samples.target)  # it saw no row in a gap
        values = share * np.exp(np.minimum(log_ratio, np.log(self.samples.n_source)))
        cap = weight_cap(self.samples.n_source)
        if (large := values > cap).any():
            values[large] = np.minimum(values[large], np.interp(log_ratio[large], *self._steps).clip(cap))
        return values

    @cached_property
    def _is_off_scale(self) -> bool:
        """Whether the weights miss the covered target's mass, which a good log loss does not rule out."""
        mass = self.samples.mean(self._own_odds * ~self.outside, self.samples.source)
        covered = self.samples.mean(~self.outside, self.samples.target)
        return abs(mass - covered) > _TOLERATED_MASS * covered

    @cached_property
    def _steps(self) -> tuple[Floats, Floats]:
        return self._counted(open_ended=False)

    def _counted(self, open_ended: bool) -> tuple[Floats, Floats]:
        """Return scores, and the ratio at each as counts of the two samples show it (isotonic calibration).

        The target rows above every source row have no finite ratio. Unless `open_ended`, they are
        counted with the highest source row.
        """
        samples, counted = self._covered, self._covered.weight > 0
        score, is_target = self.classifier.log_ratio[counted], samples.is_target[counted]
        if is_target.all() or not is_target.any():
            return np.zeros(1), np.zeros(1)
        scores, level = np.unique(
            score if open_ended else score.clip(max=score[~is_target].max()), return_inverse=True
        )
        total = np.bincount(level, samples.weight[counted])
        share = isotonic_regression(
            np.bincount(level, samples.weight[counted] * is_target) / total, weights=total
        ).x
        return scores, share / np.maximum(1 - share, 1e-12) * samples.n_source / (
            len(samples) - samples.n_source
        )

    def doubts(self) -> list[str]:
        """Say what the source does not cover, and whether it is too thin in a pocket or in the tail."""
        thin = [THIN_POCKET] * any(not pocket.is_empty for pocket in self.pockets)
        return self.overlap.doubts(self.outside, self.samples) + thin + [HEAVY_TAIL] * self.heavy_tail


def widening(unknown: float, cap: float, loss_range: tuple[float, float]) -> str:
    """Say what an interval does about the share of the target that is not kept."""
    clipped = f"Weights were clipped at {cap:.3g}. " if np.isfinite(cap) else ""
    advice = "" if np.isfinite(loss_range).all() else " Pass loss_range to make it finite."
    return (
        f"{clipped}The interval allows any loss from {loss_range[0]:g} to {loss_range[1]:g} for the "
        f"{100 * unknown:.3g}% of the target that no source row speaks for.{advice}"
    )


def fit_ratio(table: Table, samples: Samples, learning: Learning) -> Ratio:
    """Learn the ratio on these columns, whose rows are the source's and then the target's."""
    overlap = Overlap.of(table, samples, learning.n_jobs)
    counted = samples.without(overlap.rows)
    classifier = fit_classifier(table, counted, learning)
    ranking = Ranking.of(
        *(classifier.log_ratio[side][counted.weight[side] > 0] for side in (samples.source, samples.target))
    )
    edges = ranking.source[[-1 - rank for rank in _STRAY_SOURCE_ROWS if rank < len(ranking.source)]]
    end = min(ranking.end(_STRAY_SOURCE_ROWS), pocket_edge(classifier.log_ratio, counted, edges))
    outside = overlap.rows | (classifier.log_ratio > end)
    pockets = find_pockets(table, counted, classifier, learning)
    for pocket in pockets:
        outside[pocket.core] |= pocket.is_empty
    return Ratio(samples, classifier, overlap, outside, ranking.up_to(end).has_heavy_tail(), pockets)
