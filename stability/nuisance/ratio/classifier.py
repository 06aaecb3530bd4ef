"""A cross-fitted, calibrated classifier that tells target rows from source rows.

Its log odds, less the log of the ratio of the samples' sizes, are the log density ratio. The ratio
is their exponential, which magnifies a flexible learner's noise, so the simplest candidate stays
unless a richer one does clearly better on held-out rows.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from stability.arrays import Bools, Floats, Ints
from stability.inputs.table import Table
from stability.nuisance.features import Encoder, Features
from stability.nuisance.ratio.samples import Learning, Samples
from stability.nuisance.regression import fit_regression
from stability.nuisance.shrinkage import prior_precisions
from stability.parallel import Workers

_MOST_TRAINING_ROWS = 100_000
_MOST_DISCRIMINANT_FEATURES = 500
_SMALLEST_PROBABILITY = 1e-4
_CALIBRATION_GAIN = 3.0
_INCREMENT_PENALTY = 10.0

LogRatio = Callable[[Features], Floats]


def _linear(intercept: float, coefficients: Floats, features: Features) -> Floats:
    # Term by term, so that equal rows get equal scores.
    total = np.full(len(features), intercept)
    for coefficient, line in zip(coefficients, features.dense, strict=True):
        total += coefficient * line
    return total


def _fit_discriminant(features: Features, samples: Samples, rows: Ints, learning: Learning) -> LogRatio:
    """Fit two normal laws with one shrunk covariance. Where they fit, this beats logistic regression."""
    in_target, weight = samples.is_target[rows], samples.weight[rows]
    dense = features.dense[:, rows].astype(float)
    means = np.array([np.average(dense, axis=1, weights=weight * side) for side in (~in_target, in_target)])
    dense -= means.T[:, in_target.astype(int)]
    covariance = (dense * weight) @ dense.T / weight.sum()
    variance = covariance.diagonal() + 1e-3
    correlation = covariance / np.sqrt(np.outer(variance, variance))
    np.fill_diagonal(correlation, 0)
    # Each correlation has a variance of about 1/n, so this is the share of them that is noise.
    noise = min(1.0, correlation.size / len(rows) / max(np.square(correlation).sum(), 1e-12))
    covariance *= 1 - noise
    np.fill_diagonal(covariance, variance)

    evidence_rows = in_target.sum() * (1 - in_target.mean())
    information, evidence = evidence_rows * covariance, evidence_rows * (means[1] - means[0])
    precision = prior_precisions(information, evidence, np.ones(len(evidence)), features.family)
    coefficients = np.linalg.solve(information + np.diag(precision), evidence)
    return partial(_linear, -coefficients @ means.mean(axis=0), coefficients)


def _fit_flexible(features: Features, samples: Samples, rows: Ints, learning: Learning) -> LogRatio:
    learner = learning.classifier
    if learner is not None:
        from stability.nuisance.ratio.adapter import as_regressor

        learner = as_regressor(learner)
    regression = fit_regression(
        features,
        samples.is_target.astype(np.float32),
        rows,
        weight=samples.weight,
        groups=samples.groups,
        learner=learner,
        seed=learning.seed,
    )
    share = np.average(samples.is_target[rows], weights=samples.weight[rows])
    return partial(_log_ratio_of, regression, float(share))


def _log_ratio_of(regression: Any, share: float, features: Features) -> Floats:
    if regression.link.is_logit:
        return regression.margin(features).astype(float) - logit(share)
    floor = _SMALLEST_PROBABILITY
    return logit(regression.predict(features).clip(floor * share, 1 - floor * (1 - share))) - logit(share)


def _fit_fold(
    fit: Callable[..., LogRatio], features: Features, samples: Samples, held: Ints, learning: Learning
) -> tuple[LogRatio, Floats]:
    usable = samples.weight > 0
    usable[held] = False
    sides = [np.flatnonzero(usable & side) for side in (~samples.is_target, samples.is_target)]
    rng = np.random.default_rng(learning.seed)
    sides = [
        np.sort(rng.choice(rows, _MOST_TRAINING_ROWS, replace=False))
        if len(rows) > _MOST_TRAINING_ROWS
        else rows
        for rows in sides
    ]
    model: LogRatio = partial(_linear, 0.0, np.zeros(len(features.dense)))
    if min(map(len, sides)) > 1 and len(features.dense):
        model = fit(features, samples, np.concatenate(sides), learning)
    return model, model(features.take(held))


@dataclass(frozen=True)
class DomainClassifier:
    """One model for each fold, and the out-of-fold log density ratio of every fitted row."""

    encoder: Encoder
    models: tuple[LogRatio, ...]
    log_ratio: Floats
    intercept: float = 0.0
    slope: float = 1.0

    def predict(self, table: Table) -> Floats:
        """Return the log density ratio of new rows."""
        features, total = self.encoder.encode(table), np.zeros(table.n_rows)
        for model in self.models:
            total += model(features) / len(self.models)
        return self.intercept + self.slope * total


def _cross_fit(
    fit: Callable[..., LogRatio], encoder: Encoder, features: Features, samples: Samples, learning: Learning
) -> DomainClassifier:
    fold = samples.folds(learning)
    held_out = [np.flatnonzero(fold == number) for number in range(fold.max() + 1)]
    calls = [(fit, features, samples, held, learning) for held in held_out]
    models, parts = zip(
        *Workers(learning.n_jobs, learning.progress).run(_fit_fold, calls, "Learning", len(calls)),
        strict=True,
    )
    log_ratio = np.empty(len(samples))
    log_ratio[np.concatenate(held_out)] = np.concatenate(parts)
    return DomainClassifier(encoder, models, log_ratio)


def _prior(samples: Samples) -> float:
    return float(logit(np.average(samples.is_target, weights=samples.weight)))


def _deviance(log_ratio: Floats, samples: Samples) -> Floats:
    margin = log_ratio + _prior(samples)
    return samples.weight * (np.logaddexp(0, margin) - samples.is_target * margin)


def _is_clearly_better(rival: Floats, holder: Floats, samples: Samples) -> bool:
    gain = _deviance(holder, samples) - _deviance(rival, samples)
    if samples.groups is not None:
        gain = np.bincount(samples.groups, gain).astype(float)
    return bool(gain.sum() > gain.std() * np.sqrt(len(gain)))


def _fit_logistic(design: Floats, offset: Floats, is_target: Bools, weight: Floats, penalty: float) -> Floats:
    """Return the coefficients that best add the design's lines to a log ratio."""
    offset = offset + logit(np.average(is_target, weights=weight))

    def objective(coefficients: Floats) -> tuple[float, Floats]:
        margin = offset + coefficients @ design
        deviance = (
            weight @ (np.logaddexp(0, margin) - is_target * margin)
            + penalty * coefficients @ coefficients / 2
        )
        slope = design @ (weight * (expit(margin) - is_target)) + penalty * coefficients
        return float(deviance) / len(weight), slope / len(weight)

    return minimize(objective, np.zeros(len(design)), jac=True, method="L-BFGS-B").x


def _calibrated(classifier: DomainClassifier, samples: Samples) -> DomainClassifier:
    """Rescale the log odds if they are over- or under-confident by more than chance."""
    score = classifier.log_ratio
    intercept, stretch = _fit_logistic(
        np.array([np.ones(len(score)), score]), score, samples.is_target, samples.weight, 1.0
    )
    intercept, slope = (float(intercept), float(1 + stretch)) if stretch > -1 else (0.0, 0.0)
    log_ratio = intercept + slope * score
    if (_deviance(score, samples) - _deviance(log_ratio, samples)).sum() < _CALIBRATION_GAIN:
        return classifier
    return replace(classifier, log_ratio=log_ratio, intercept=intercept, slope=slope)


def fit_classifier(table: Table, samples: Samples, learning: Learning) -> DomainClassifier:
    """Learn the log of the target's density over the source's, from the rows that have weight."""
    encoder = Encoder.fit(table)
    best = DomainClassifier(encoder, (), np.zeros(len(samples)))
    if not table.columns or not samples.weight[samples.target].any():
        return best
    features = encoder.encode(table)
    if learning.classifier is not None:
        return _calibrated(_cross_fit(_fit_flexible, encoder, features, samples, learning), samples)
    if not features.is_discrete and len(features.dense) <= _MOST_DISCRIMINANT_FEATURES:
        rival = _cross_fit(_fit_discriminant, encoder, features, samples, learning)
        best = rival if _is_clearly_better(rival.log_ratio, best.log_ratio, samples) else best
    rival = _calibrated(_cross_fit(_fit_flexible, encoder, features, samples, learning), samples)
    return rival if _is_clearly_better(rival.log_ratio, best.log_ratio, samples) else best


def _fit_increment(features: Features, samples: Samples, rows: Ints, learning: Learning) -> LogRatio:
    """Add linear terms to the log ratio that the last feature holds."""
    dense = features.dense[:, rows].astype(float)
    coefficients = _fit_logistic(
        dense[:-1], dense[-1], samples.is_target[rows], samples.weight[rows], _INCREMENT_PENALTY
    )
    return partial(_linear, 0.0, np.append(coefficients, 1))


def conditional_log_ratio(
    mutable: Table, immutable: Table, given: Floats, samples: Samples, learning: Learning
) -> Floats:
    """Return what W adds to `given`, the log ratio on Z.

    Learning that ratio afresh beside W would count its error twice, and the noise would read as a
    shift in W. So it is held as it is, and W enters by what Z does not predict of it.
    """
    encoder = Encoder.fit(mutable)
    w, z = encoder.encode(mutable), Encoder.fit(immutable).encode(immutable)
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
    linear = _cross_fit(_fit_increment, encoder, residual + line, samples, learning)
    flexible = _calibrated(_cross_fit(_fit_flexible, encoder, w + z + line, samples, learning), samples)
    best = given
    for rival in (linear.log_ratio, flexible.log_ratio):
        best = rival if _is_clearly_better(rival, best, samples) else best
    return best - given


def domain_log_odds(table: Table, samples: Samples, learning: Learning) -> Floats:
    """Return each row's out-of-fold log odds of being a target row, as if the samples were of one size.

    Nothing is chosen or calibrated on held-out rows, so a row's own domain has no part in its score.
    """
    encoder = Encoder.fit(table)
    return _cross_fit(_fit_flexible, encoder, encoder.encode(table), samples, learning).log_ratio
