"""A regression model's bias given W and Z, as a feature for learning its loss.

The loss grows with the distance between the prediction and the label's mean. Where the prediction
is jagged so is that distance, and no learner finds it in the losses. The label's mean is smooth.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from stability.arrays import Floats, Ints
from stability.nuisance.conditional_loss import Rows
from stability.nuisance.features import Features
from stability.nuisance.regression import fit_regression

_LARGEST_BIAS = 5.0


class Bias:
    """`only_label_moves` puts the features among the immutable ones, which then hold the prediction."""

    def __init__(self, rows: Rows, train: Ints, seed: int, *, only_label_moves: bool) -> None:
        assert rows.errors is not None
        self.side = "immutable" if only_label_moves else "mutable"
        features = self._features(rows)
        self.means = [
            fit_regression(
                features, error, train, weight=rows.weight, groups=rows.groups, seed=seed, linear=True
            )
            for error in rows.errors.T
        ]
        self.unit = float(np.sqrt(np.mean(np.square(self._biases(features.take(train[:2000])))))) or 1.0

    def _features(self, rows: Rows) -> Features:
        return rows.features if self.side == "mutable" else rows.immutable

    def _biases(self, features: Features) -> Floats:
        return np.array([mean.predict(features) for mean in self.means])

    def add_to(self, rows: Rows) -> Rows:
        size = np.minimum(np.abs(self._biases(self._features(rows))) / self.unit, _LARGEST_BIAS)
        # About standard scores, if the bias is normal.
        own = Features.continuous(np.concatenate([(size - 0.8) / 0.6, (np.square(size) - 1) / 1.4]))
        return replace(rows, errors=None, **{self.side: getattr(rows, self.side) + own})
