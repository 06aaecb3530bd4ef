"""The target's class shares without its labels.

If P(X | Y) is shared, any function h of the inputs has E_target[h] = Σ_y π_y E[h | y]. With h the
class probabilities, that is a confusion matrix to invert for π. It needs no calibration. A second
pass with h moved to the estimated shares is as precise as EM where the probabilities are calibrated.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from stability.arrays import Floats, Ints
from stability.errors import InputError
from stability.inputs.table import Column, Table
from stability.nuisance.encoder import Encoder
from stability.nuisance.ratio.samples import Learning, Samples, effective_size
from stability.nuisance.regression import cross_predict

_SINGULAR_LEVEL = 1e-3
_SMALLEST_FACTOR = 0.02


@dataclass(frozen=True)
class ClassShares:
    """Class shares in both samples, and the scores (source rows, then target rows) that tell them."""

    classes: Ints
    samples: Samples
    scores: Floats

    @classmethod
    def estimate(cls, classes: Ints, scores: Floats, samples: Samples) -> ClassShares:
        first = cls(classes, samples, scores)
        first.refuse_singular()
        moved = scores * np.maximum(first.ratio, _SMALLEST_FACTOR)
        return cls(classes, samples, moved / moved.sum(axis=1, keepdims=True))

    @property
    def source(self) -> Floats:
        weight = self.samples.weight[self.samples.source]
        return np.bincount(self.classes, weight) / weight.sum()

    def by_class(self, values: Floats) -> Floats:
        """Return each class's mean of values on the source's rows."""
        weight = self.samples.weight[self.samples.source]
        return np.bincount(self.classes, weight * values) / np.bincount(self.classes, weight)

    @property
    def confusion(self) -> Floats:
        """The mean of each score, in rows, for each true class, in columns."""
        return np.array([self.by_class(score) for score in self.scores[self.samples.source].T])

    @property
    def ratio(self) -> Floats:
        """The target's share of each class over the source's."""
        target = self.samples.target
        seen = np.average(self.scores[target], axis=0, weights=self.samples.weight[target])
        shares = np.linalg.solve(self.confusion, seen).clip(0)
        return shares / shares.sum() / self.source

    def stand_in(self, losses: Floats) -> Floats:
        """Return the function of the scores that has the loss's mean in every class, on all the rows."""
        return self.scores @ np.linalg.solve(self.confusion.T, self.by_class(losses))

    def refuse_singular(self) -> None:
        """Test the weakest canonical correlation between the scores and the classes against noise."""
        weight, scores = self.samples.weight[self.samples.source], self.scores[self.samples.source, 1:]
        total = np.atleast_2d(np.cov(scores.T, aweights=weight, ddof=0))
        between = np.atleast_2d(np.cov(self.confusion[1:], aweights=self.source, ddof=0))
        varies = np.linalg.eigvalsh(total).min() > 1e-14
        weakest = np.linalg.eigvals(np.linalg.solve(total, between)).real.min() if varies else 0.0
        if weakest * effective_size(weight) < chdtri(1, _SINGULAR_LEVEL):
            raise InputError(
                "The confusion matrix is singular, or within noise of it: the predictions do not tell "
                "all the classes apart, so the target's class shares cannot be found. Pass y_target."
            )


def class_codes(label: Column, samples: Samples) -> Ints:
    """Return the source's classes, checked for what an estimate of class shares needs."""
    if label.kind != "category":
        raise InputError("A label shift in a numeric label needs the target's labels. Pass y_target.")
    present = np.bincount(label.values, samples.weight[samples.source], len(label.levels)) > 0
    if not present.all():
        raise lacking_class(label.levels[int(present.argmin())])
    if len(present) < 2:
        raise InputError(f"Every row of y is {label.levels[0]!r}. A label shift needs rows of each class.")
    return label.values


def lacking_class(name: object) -> InputError:
    return InputError(
        f"The source has no row of the class {name!r}, so a shift towards it cannot be weighed."
    )


def learned_scores(table: Table, classes: Ints, samples: Samples, learning: Learning) -> Floats:
    """Return out-of-fold class probabilities, for when the user's model gives none for the target."""
    features, fold = Encoder.fit(table).encode(table), samples.folds(learning)
    scores = np.column_stack(
        [
            cross_predict(
                features,
                samples.join(classes == code, 0),
                fold,
                train_on=~samples.is_target,
                **learning.options(samples),
            )
            for code in range(classes.max() + 1)
        ]
    ).clip(1e-6)
    return scores / scores.sum(axis=1, keepdims=True)
