"""How well a log density ratio tells the samples apart: to compare two, and to rescale one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from stability.arrays import Bools, Floats
from stability.nuisance.link import Link
from stability.nuisance.ratio.blocks import by_blocks
from stability.nuisance.ratio.cross_fit import CrossFit
from stability.nuisance.ratio.samples import Samples

_LOGIT = Link(is_logit=True)
_ROWS_A_PIECE = 1 << 15
_CALIBRATION_GAIN = 3.0
_BINS_A_UNIT = 512
_WIDEST_LOG_RATIO = 30


def _prior(is_target: Bools, weight: Floats) -> float:
    return float(logit(weight.sum(where=is_target) / weight.sum()))


def deviance(log_ratio: Floats, is_target: Bools, weight: Floats) -> Floats:
    """Return each row's weighted log loss, from pieces that stay in the processor's cache."""
    prior, losses = _prior(is_target, weight), np.empty(len(weight))
    for start in range(0, len(weight), _ROWS_A_PIECE):
        piece = slice(start, start + _ROWS_A_PIECE)
        losses[piece] = _LOGIT.deviance(log_ratio[piece] + prior, is_target[piece].astype(float))
    losses *= weight
    return losses


def simplest_that_fits(candidates: Sequence[CrossFit], samples: Samples, n_jobs: int | None) -> CrossFit:
    """Return the first candidate, unless a later one beats the best before it by a standard error."""
    best, prior = candidates[0], _prior(samples.is_target, samples.weight)
    for rival in candidates[1:]:
        gain = by_blocks(partial(_gain, best, rival, samples, prior), len(samples), n_jobs)
        if samples.groups is not None:
            gain = np.bincount(samples.groups, gain).astype(float)
        total = gain.sum()
        if total > 0 and total**2 > np.einsum("i,i", gain, gain) - total**2 / len(gain):
            best = rival
    return best


def _gain(best: CrossFit, rival: CrossFit, samples: Samples, prior: float, rows: slice) -> Floats:
    response = samples.is_target[rows].astype(float)
    before, after = (_LOGIT.deviance(each.log_ratio[rows] + prior, response) for each in (best, rival))
    return samples.weight[rows] * (before - after)


def fit_logistic(design: Floats, offset: Floats, is_target: Bools, weight: Floats, penalty: float) -> Floats:
    """Return the coefficients that best add the design's lines to a log ratio."""
    offset, response, total = offset + _prior(is_target, weight), is_target.astype(float), weight.sum()

    def objective(coefficients: Floats) -> tuple[float, Floats]:
        margin = offset + coefficients @ design
        loss = np.dot(weight, _LOGIT.deviance(margin, response)) + penalty * coefficients @ coefficients / 2
        slope = design @ (weight * (expit(margin) - response)) + penalty * coefficients
        return float(loss / total), slope / total

    return minimize(objective, np.zeros(len(design)), jac=True, method="L-BFGS-B").x


def calibrated(fitted: CrossFit, samples: Samples) -> CrossFit:
    """Rescale the log odds if they are over- or under-confident by more than chance."""
    score, is_target, weight = _binned(fitted.log_ratio, samples)
    intercept, stretch = fit_logistic(
        np.array([np.ones(len(score)), score]), score, is_target, weight, penalty=1.0
    )
    intercept, slope = (float(intercept), float(1 + stretch)) if stretch > -1 else (0.0, 0.0)
    before, after = (deviance(each, is_target, weight).sum() for each in (score, intercept + slope * score))
    if before - after < _CALIBRATION_GAIN:
        return fitted
    return replace(fitted, log_ratio=intercept + slope * fitted.log_ratio, intercept=intercept, slope=slope)


def _binned(score: Floats, samples: Samples) -> tuple[Floats, Bools, Floats]:
    """Merge each sample's rows of nearly equal score. Return the mean scores, their samples and weights."""
    cell = score.clip(-_WIDEST_LOG_RATIO, _WIDEST_LOG_RATIO)
    cell -= cell.min()
    cell *= _BINS_A_UNIT
    code = cell.astype(np.intp)
    code *= 2
    code += samples.is_target
    weight = np.bincount(code, samples.weight).astype(float)
    filled = np.flatnonzero(weight)
    return np.bincount(code, samples.weight * score)[filled] / weight[filled], filled % 2 == 1, weight[filled]
