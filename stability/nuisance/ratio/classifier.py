"""A cross-fitted, calibrated classifier that tells target rows from source rows.

Its log odds, less the log of the ratio of the samples' sizes, are the log density ratio. The ratio
is their exponential, which magnifies a flexible learner's noise, so the simplest candidate stays
unless a richer one does clearly better on held-out rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from stability.arrays import Floats
from stability.inputs.table import Table
from stability.nuisance.encoder import Encoder
from stability.nuisance.features import Features
from stability.nuisance.ratio.cross_fit import CrossFit, cross_fit, split, without_idle_folds
from stability.nuisance.ratio.discriminant import cross_fit_discriminant
from stability.nuisance.ratio.flexible import cross_fit_flexible, fit_flexible
from stability.nuisance.ratio.likelihood import simplest_that_fits
from stability.nuisance.ratio.samples import Learning, Samples
from stability.parallel import Workers

_MOST_DISCRIMINANT_FEATURES = 500
_ROWS_A_BLOCK = 1 << 17


@dataclass(frozen=True)
class DomainClassifier:
    encoder: Encoder
    fitted: CrossFit
    smooth_log_ratio: Floats
    """That of the constant or the discriminant, neither of which can follow a pocket."""

    @property
    def log_ratio(self) -> Floats:
        """The out-of-fold log density ratio of every fitted row."""
        return self.fitted.log_ratio

    def predict(self, table: Table) -> Floats:
        """Return the log density ratio of new rows."""
        return self.fitted.predict(self.encoder.encode(table))


def fit_classifier(table: Table, samples: Samples, learning: Learning) -> DomainClassifier:
    """Learn the log of the target's density over the source's, from the rows that have weight."""
    encoder = Encoder.fit(table)
    return DomainClassifier(encoder, *_best_fit(encoder, table, samples, learning))


def _best_fit(
    encoder: Encoder, table: Table, samples: Samples, learning: Learning
) -> tuple[CrossFit, Floats]:
    smooth = CrossFit((), np.zeros(len(samples)))
    if not table.columns or not samples.weight[samples.target].any():
        return smooth, smooth.log_ratio
    features = _encoded(encoder, table, Workers(learning.n_jobs))
    folds = split(features, samples, without_idle_folds(samples, learning))
    if not features.is_discrete and 0 < len(features.dense) <= _MOST_DISCRIMINANT_FEATURES:
        discriminant = cross_fit_discriminant(folds, learning.workers)
        smooth = simplest_that_fits([smooth, discriminant], samples, learning.n_jobs)
    flexible = cross_fit_flexible(folds, learning)
    candidates = [smooth, flexible] if learning.classifier is None else [flexible]
    return simplest_that_fits(candidates, samples, learning.n_jobs), smooth.log_ratio


def _encoded(encoder: Encoder, table: Table, workers: Workers) -> Features:
    blocks = [slice(start, start + _ROWS_A_BLOCK) for start in range(0, table.n_rows, _ROWS_A_BLOCK)]
    if len(blocks) == 1:
        return encoder.encode(table)
    layout = encoder.encode(table.take(slice(0)))
    dense = np.empty((len(layout.dense), table.n_rows), layout.dense.dtype)
    codes = np.empty((len(layout.codes), table.n_rows), layout.codes.dtype)
    parts = workers.run(encoder.encode, [(table.take(block),) for block in blocks], "Encoding", len(blocks))
    for block, part in zip(blocks, parts, strict=True):
        dense[:, block], codes[:, block] = part.dense, part.codes
    return replace(layout, dense=dense, codes=codes)


def domain_log_odds(table: Table, samples: Samples, learning: Learning) -> Floats:
    """Return each row's out-of-fold log odds of being a target row, as if the samples were of one size.

    Nothing is chosen or calibrated on held-out rows, so a row's own domain has no part in its score.
    """
    folds = split(Encoder.fit(table).encode(table), samples, learning)
    return cross_fit(partial(fit_flexible, learner=learning.classifier), folds, learning.workers).log_ratio
