"""The formula of each named loss, for a model and for the best constant in its place."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from stability.arrays import Floats
from stability.errors import InputError
from stability.inputs.columns import refuse_rows
from stability.inputs.labels import Label
from stability.inputs.predictions import Need, Prediction

NEEDS: dict[str, Need] = {
    "brier": "probabilities",
    "zero_one": "labels",
    "log_loss": "probabilities",
    "squared_error": "values",
    "absolute_error": "values",
}
_ROUNDING_A_CLASS = 0.005  # probabilities saved with two decimals still pass


class Scored(NamedTuple):
    """Each row's loss, that of the constant, and the highest that the loss can be."""

    values: Floats
    baseline: Floats
    highest: float
    warnings: tuple[str, ...] = ()
    clipped: tuple[int, int] = (0, 0)


def best_constant(
    name: str, prediction: Prediction, label: Label, weight: Floats | None
) -> tuple[float, ...]:
    """Return the share of each class, or the one value with the least loss."""
    if prediction.actual is not None:
        totals = np.bincount(prediction.actual, weight, len(prediction.classes))
        return tuple(totals / totals.sum())
    assert label.numbers is not None
    if name == "squared_error":
        return (float(np.average(label.numbers, weights=weight)),)
    return (_median(label.numbers, weight),)


def classifier_losses(prediction: Prediction, name: str, shares: Floats) -> Scored:
    if name == "zero_one":
        return _zero_one(prediction, shares)
    if prediction.kind == "labels":
        raise InputError(
            f"The loss {name!r} needs {NEEDS[name]}, but the model gives labels. Use 'zero_one'."
        )
    if fault := _not_probabilities(prediction):
        raise InputError(
            f"The loss {name!r} needs probabilities, but {fault}. Pass probabilities, or choose "
            "'zero_one' with a cutoff for scores, or 'squared_error' for a regression."
        )
    if name == "log_loss":
        return _log_loss(prediction, shares)
    if name == "brier":
        return _brier(prediction, shares)
    if prediction.is_binary:
        actual = np.asarray(prediction.actual, np.float64)
        centre = shares[1] if name == "squared_error" else round(shares[1])
        return errors(name, actual, prediction.values[:, 1], centre, 1.0)
    raise InputError(f"The loss {name!r} needs one number for each row, not a probability for each class.")


def errors(name: str, actual: Floats, predicted: Floats, constant: float, highest: float) -> Scored:
    size = np.square if name == "squared_error" else np.abs
    with np.errstate(over="ignore"):
        values, baseline = size(actual - predicted), size(actual - constant)
    refuse_rows(np.isinf(values), "The loss", "infinite")
    return Scored(values, baseline, highest)


def _zero_one(prediction: Prediction, shares: Floats) -> Scored:
    doubts: tuple[str, ...] = ()
    cutoff = prediction.cutoff
    if prediction.kind == "probabilities" and prediction.is_binary:
        fault = _not_probabilities(prediction)
        if fault and cutoff == 0.5:
            doubts = (f"The default cutoff of 0.5 suits probabilities, but {fault}.",)
        if not fault and not 0 <= cutoff <= 1:
            raise InputError(f"cutoff={cutoff!r} is outside [0, 1], where the probabilities lie.")
    elif cutoff != 0.5:
        raise InputError(f"cutoff={cutoff!r} needs scores for two classes, which this model does not give.")
    wrong = (prediction.predicted() != prediction.actual).astype(np.float64)
    return Scored(wrong, np.asarray(prediction.actual != shares.argmax(), np.float64), 1.0, doubts)


def _brier(prediction: Prediction, shares: Floats) -> Scored:
    constant = shares @ shares - 2 * shares + 1
    if prediction.is_binary:  # scikit-learn halves the sum over two classes
        values = (prediction.values[:, 1] - prediction.actual) ** 2
        return Scored(values, (constant / 2)[prediction.actual], 1.0)
    squares = np.einsum("ij,ij->i", prediction.values, prediction.values)
    values = np.clip(squares - 2 * _of_actual_class(prediction) + 1, 0, 2)
    return Scored(values, constant[prediction.actual], 2.0)


def _log_loss(prediction: Prediction, shares: Floats) -> Scored:
    floor = prediction.precision
    given = _of_actual_class(prediction)
    clipped = np.clip(given, floor, 1 - floor)
    constant = -np.log(np.clip(shares, floor, 1 - floor))
    counts = int(np.count_nonzero(clipped != given)), int(np.count_nonzero(given < floor))
    return Scored(-np.log(clipped), constant[prediction.actual], math.inf, clipped=counts)


def _of_actual_class(prediction: Prediction) -> Floats:
    return prediction.values[np.arange(len(prediction.values)), prediction.actual]


def _not_probabilities(prediction: Prediction) -> str | None:
    values = prediction.values
    scores = (
        values if prediction.positive is None or not prediction.is_binary else prediction.positive_score()
    )
    if scores.min() < 0 or scores.max() > 1:
        return f"the scores run from {scores.min():.10g} to {scores.max():.10g}, outside [0, 1]"
    totals = values @ np.ones(values.shape[1])
    if max(1 - totals.min(), totals.max() - 1) > min(_ROUNDING_A_CLASS * values.shape[1], 0.05) + 1e-9:
        return f"the rows sum to between {totals.min():.6g} and {totals.max():.6g}, not to 1"
    return None


def _median(values: Floats, weight: Floats | None) -> float:
    if weight is None:
        return float(np.quantile(values, 0.5, method="inverted_cdf"))
    order = np.argsort(values)  # np.quantile takes weights only from NumPy 2
    cumulative = np.cumsum(weight[order])
    return float(values[order[np.searchsorted(cumulative, cumulative[-1] / 2)]])
