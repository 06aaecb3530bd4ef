"""The log of Q(W | Z) / P(W | Z), which is what W adds to the log density ratio on Z."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from stability.arrays import Floats
from stability.inputs.table import Table
from stability.nuisance.encoder import Encoder
from stability.nuisance.features import Features
from stability.nuisance.ratio.cross_fit import (
    CrossFit,
    Fold,
    LogRatio,
    cross_fit,
    linear,
    split,
    without_idle_folds,
)
from stability.nuisance.ratio.flexible import cross_fit_flexible
from stability.nuisance.ratio.likelihood import fit_logistic, simplest_that_fits
from stability.nuisance.ratio.samples import Learning, Samples

_INCREMENT_PENALTY = 10.0


def conditional_log_ratio(
    mutable: Table, immutable: Table, given: Floats, samples: Samples, learning: Learning
) -> Floats:
    """Return what W adds to `given`, the log ratio on Z.

    Learning that ratio afresh beside W would count its error twice, and the noise would read as a
    shift in W. So it is held as it is, and W enters by what Z does not predict of it.
    """
    w, z = (Encoder.fit(table).encode(table) for table in (mutable, immutable))
    line = Features(
        dense=given[None].astype(np.float32),
        family=np.zeros(1, int),
        is_continuous=np.zeros(1, bool),
        codes=np.empty((0, len(given)), np.int32),
        code_counts=(),
        is_discrete=False,
    )
    design = np.concatenate([np.ones_like(line.dense), line.dense, z.dense], dtype=float)
    weighted = design * samples.weight
    predicted = np.linalg.solve(weighted @ design.T + np.eye(len(design)), weighted @ w.dense.T).T @ design
    residual = replace(w, dense=(w.dense - predicted).astype(np.float32))
    learning = without_idle_folds(samples, learning)
    candidates = [
        CrossFit((), given),
        cross_fit(_fit_increment, split(residual + line, samples, learning), learning.workers),
        cross_fit_flexible(split(w + z + line, samples, learning), learning),
    ]
    return simplest_that_fits(candidates, samples, learning.n_jobs).log_ratio - given


def _fit_increment(fold: Fold) -> LogRatio:
    """Add linear terms to the log ratio that the last feature holds."""
    coefficients: Floats = np.zeros(len(fold.features.dense) - 1)
    if (rows := fold.training_rows()) is not None:
        dense, samples = fold.features.dense.take(rows, axis=1).astype(float), fold.samples
        coefficients = fit_logistic(
            dense[:-1], dense[-1], samples.is_target[rows], samples.weight[rows], _INCREMENT_PENALTY
        )
    return linear(0.0, np.append(coefficients, 1))
