"""Per-row scores whose means bound a quantity at the target, and the interval that follows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from stability.arrays import Floats
from stability.inference import Moments, margins, std_error
from stability.nuisance.ratio.samples import Samples
from stability.nuisance.ratio.weights import Reweighting


@dataclass(frozen=True)
class Caution:
    confidence_level: float
    stretch: float
    """The factor on the sampling margins that allows for the learners' errors."""
    unseen: float
    """The least margin, for errors too rare to have been seen."""


@dataclass(frozen=True)
class Estimate:
    """`identified` is the range that would remain with no sampling error."""

    estimate: float
    std_error: float
    low: float
    high: float
    identified: tuple[float, float]

    def moved_to(self, estimate: float) -> Estimate:
        """Take another point estimate, and stretch the interval to hold its own as well."""
        step = estimate - self.estimate
        return replace(self, estimate=estimate, low=self.low + min(step, 0), high=self.high + max(step, 0))

    def within(self, low: float, high: float) -> Estimate:
        ends = np.clip([self.estimate, self.low, self.high, *self.identified], low, high).tolist()
        return Estimate(ends[0], self.std_error, ends[1], ends[2], (ends[3], ends[4]))


@dataclass(frozen=True)
class Scores:
    """A quantity as `known + v·unknown`, each a source mean plus a target mean.

    `unknown` measures the share of the target for which no source row speaks, and v is the mean loss
    there. The data leave v anywhere in the loss's range. `guess` stands for v·unknown in the point estimate.
    """

    samples: Samples
    known: Floats
    unknown: Floats
    guess: Floats

    @classmethod
    def exact(cls, samples: Samples, known: Floats) -> Scores:
        return cls(samples, known, np.zeros(len(samples)), np.zeros(len(samples)))

    @classmethod
    def doubly_robust(
        cls, samples: Samples, losses: Floats, expected: Floats, weights: Reweighting
    ) -> Scores:
        """Score mean_target(μ) + mean_source(w(loss − μ)), for the part of the target that is kept."""
        at_target = expected[samples.target]
        return cls(
            samples,
            samples.join(weights.weights * (losses - expected[samples.source]), weights.kept * at_target),
            samples.join(0, 1 - weights.kept),
            samples.join(0, (1 - weights.kept) * at_target),
        )

    @classmethod
    def average(cls, repeats: list[Scores]) -> Scores:
        parts = (
            sum(getattr(scores, name) for scores in repeats) / len(repeats)
            for name in ("known", "unknown", "guess")
        )
        return cls(repeats[0].samples, *parts)  # type: ignore[arg-type]

    def __sub__(self, other: Scores) -> Scores:
        return Scores(
            self.samples, self.known - other.known, self.unknown - other.unknown, self.guess - other.guess
        )

    def summarise(self, loss_range: tuple[float, float], caution: Caution) -> Estimate:
        """Return an interval that spans the results at both ends of the loss's range."""
        found = self._estimate(self.known + self.guess, caution)
        ends, lows, highs = [found.estimate], [found.low], [found.high]
        for value in loss_range if self.unknown.any() else ():
            if np.isfinite(value):
                at_end = self._estimate(self.known + value * self.unknown, caution)
            else:
                end = value if self.unknown.max() > 0 else -value
                at_end = Estimate(end, 0, end, end, (end, end))
            ends.append(at_end.estimate)
            lows.append(at_end.low)
            highs.append(at_end.high)
        return replace(found, low=min(lows), high=max(highs), identified=(min(ends), max(ends)))

    def _estimate(self, scores: Floats, caution: Caution) -> Estimate:
        samples, centre = self.samples, self.samples.total(scores)
        moments = [
            Moments.of(scores[side], samples.weight[side], samples.groups_of(side))
            for side in (samples.source, samples.target)
        ]
        # A sample on which the score is constant adds no error, so it must not lower the degrees of freedom.
        moments = [part for part in moments if part.std_error[0] > 1e-12 * abs(part.mean[0])] or moments
        below, above = (
            max(caution.stretch * float(margin[0]), caution.unseen)
            for margin in margins(moments, caution.confidence_level)
        )
        return Estimate(
            centre, float(std_error(moments)[0]), centre - below, centre + above, (centre, centre)
        )
