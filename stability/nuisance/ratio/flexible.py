"""The default learner, or the user's, as a model of the log density ratio."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit

from stability.arrays import Floats
from stability.nuisance.boosting import Trees
from stability.nuisance.features import Features
from stability.nuisance.ratio.cross_fit import CrossFit, Fold, LogRatio, fit_folds, no_shift
from stability.nuisance.ratio.likelihood import calibrated, deviance
from stability.nuisance.ratio.samples import Learning, effective_size
from stability.nuisance.regression import Regression, fit_regression

_SMALLEST_PROBABILITY = 1e-4
_TRIAL_FOLDS = 2
_FEWEST_TRIAL_ROWS = 2_000


@dataclass(frozen=True)
class _Odds:
    """A model of the chance of being a target row, which was `share` among the rows that it saw."""

    regression: Regression
    share: float

    def __call__(self, features: Features) -> Floats:
        if self.regression.link.is_logit:
            return self.regression.margin(features).astype(float) - logit(self.share)
        lowest, highest = _SMALLEST_PROBABILITY * self.share, 1 - _SMALLEST_PROBABILITY * (1 - self.share)
        return logit(self.regression.predict(features).clip(lowest, highest)) - logit(self.share)


def fit_flexible(fold: Fold, learner: Any = None, trees: bool = True) -> LogRatio:
    if learner is not None:
        from stability.nuisance.ratio.adapter import as_regressor  # scikit-learn is slow to import

        learner = as_regressor(learner)
    samples, rows = fold.samples, fold.training_rows()
    if rows is None:
        return no_shift
    regression = fit_regression(
        fold.features,
        samples.is_target.astype(np.float32),
        rows,
        weight=samples.weight,
        groups=samples.groups,
        learner=learner,
        seed=fold.seed,
        trees=trees,
    )
    return _Odds(regression, float(np.average(samples.is_target[rows], weights=samples.weight[rows])))


def cross_fit_flexible(folds: Sequence[Fold], learning: Learning) -> CrossFit:
    """Return calibrated log ratios. Trees cost the most, so in a large sample two folds try them first."""
    fit, trial = partial(fit_flexible, learner=learning.classifier), folds[:_TRIAL_FOLDS]
    fitted: list[tuple[LogRatio, Floats]] = []
    if learning.classifier is None and _is_large(trial):
        fitted = fit_folds(fit, trial, learning.workers)
        calls = [(fold, *found) for fold, found in zip(trial, fitted, strict=True)]
        smooth, gains = zip(*learning.workers.run(_without_trees, calls, "Checking", len(calls)), strict=True)
        if sum(gains) <= 0:
            fit, fitted = partial(fit_flexible, trees=False), list(smooth)
    fitted += fit_folds(fit, folds[len(fitted) :], learning.workers)
    return calibrated(CrossFit.of(folds, fitted), folds[0].samples)


def _is_large(trial: Sequence[Fold]) -> bool:
    """Say whether these folds hold enough of both samples to judge the trees for all the others."""
    samples, held = trial[0].samples, np.concatenate([fold.held for fold in trial])
    sizes = []
    for rows in (held[held < samples.n_source], held[held >= samples.n_source]):
        weight = samples.weight[rows]
        units = weight if samples.groups is None else np.bincount(samples.groups[rows], weight).astype(float)
        sizes.append(effective_size(units))
    return min(sizes) >= _FEWEST_TRIAL_ROWS


def _without_trees(fold: Fold, model: LogRatio, scores: Floats) -> tuple[tuple[LogRatio, Floats], float]:
    """Return the model and its scores with no trees, and how much lower the trees made the held-out loss."""
    if isinstance(model, _Odds):
        terms = tuple(term for term in model.regression.terms if not isinstance(term, Trees))
        model = replace(model, regression=replace(model.regression, terms=terms))
    smooth = fold.scores(model)
    rows = fold.samples.is_target[fold.held], fold.samples.weight[fold.held]
    return (model, smooth), float(deviance(smooth, *rows).sum() - deviance(scores, *rows).sum())
