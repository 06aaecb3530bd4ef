"""Call a model of any form on its own columns."""

from __future__ import annotations

import inspect
import math
import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from os import PathLike
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from stability.errors import InputError, suggestion
from stability.inputs import boosters
from stability.inputs.frames import Frame

_METHODS = ("predict", "predict_proba")
_ROWS_A_PIECE = 30_000


@dataclass(frozen=True)
class Output:
    """What a model returned, and what the model itself says about it."""

    values: Any
    kind: Literal["probabilities", "labels", "values"] | None = None
    classes: tuple[Any, ...] | None = None
    inputs: tuple[Hashable, ...] | None = None


def call_model(model: Any, frame: Frame, reserved: Sequence[Hashable] = ()) -> Output:
    """Return a model's output for every row.

    `reserved` are columns that hold the label, groups or weights, which a model gets only if it asks.
    """
    method = None
    if inspect.ismethod(model) and model.__name__ in _METHODS:
        model, method = model.__self__, model.__name__
    if isinstance(model, type):
        raise InputError(f"The model is the class {model.__name__}. Pass a fitted instance of it.")
    if model is None or isinstance(model, PathLike):
        raise InputError(f"The model must be a fitted model, a function or predictions, not {model!r}.")
    if is_estimator(model):
        return _call_estimator(model, method, frame, reserved)
    return Output(model(frame.native) if callable(model) else model)


def is_estimator(model: Any) -> bool:
    """Return whether an object has a method to predict with. A column of that name is none."""
    return any(callable(getattr(model, method, None)) for method in _METHODS)


def input_names(model: Any) -> list[str] | None:
    """Return the names of the columns that a model was fitted on, if it keeps them."""
    if (booster := boosters.booster_of(model)) is not None:
        return boosters.feature_names(booster)
    names = getattr(model, "feature_names_in_", None)
    return None if names is None else list(names)


def _call_estimator(model: Any, method: str | None, frame: Frame, reserved: Sequence[Hashable]) -> Output:
    from sklearn.base import BaseEstimator, is_regressor
    from sklearn.exceptions import NotFittedError

    method = method or ("predict_proba" if hasattr(model, "predict_proba") else "predict")
    booster = boosters.booster_of(model)
    names = input_names(model)
    count = getattr(model, "n_features_in_", None) if booster is None else booster.num_feature()
    keys = _own_columns(frame, names, count, reserved)

    def predict(part: Frame) -> Any:
        if booster is None:
            return getattr(model, method)(_rows_for_estimator(part, keys, names))
        with warnings.catch_warnings():
            # The columns were matched by name above.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return getattr(model, method)(boosters.matrix(booster, part, keys or part.names))

    try:
        values = _in_pieces(predict, frame)
    except NotFittedError as error:
        raise InputError(f"The {type(model).__name__} is not fitted. Fit it on other rows first.") from error
    except InputError:
        raise
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"The {type(model).__name__} could not predict from {frame.role}: {error}"
        ) from error

    if model is booster:
        return Output(values, boosters.output_kind(booster), None, keys)
    if (classes := getattr(model, "classes_", None)) is not None:
        if np.ndim(classes[0]):
            raise InputError("The model has several outputs. Pass each row's loss to worst_case_risk.")
        kind: Any = "probabilities" if method == "predict_proba" else "labels"
        return Output(values, kind, tuple(np.asarray(classes).tolist()), keys)
    if method == "predict_proba":
        return Output(values, "probabilities", None, keys)
    return Output(
        values, "values" if isinstance(model, BaseEstimator) and is_regressor(model) else None, None, keys
    )


def _in_pieces(predict: Callable[[Frame], Any], frame: Frame) -> Any:
    """Predict a long table piece by piece, since a pipeline copies its input at every step."""
    if frame.n_rows <= _ROWS_A_PIECE:
        return predict(frame)
    rows = frame.native.iloc if isinstance(frame.native, pd.DataFrame) else frame.native
    # The pieces are of one size, because a few rows left over might not show a column's type.
    cuts = np.linspace(0, frame.n_rows, math.ceil(frame.n_rows / _ROWS_A_PIECE) + 1, dtype=int).tolist()
    pieces = [predict(Frame(rows[start:stop], frame.role)) for start, stop in pairwise(cuts)]
    return (
        pd.concat(pieces, ignore_index=True)
        if isinstance(pieces[0], pd.DataFrame)
        else np.concatenate(pieces)
    )


def _own_columns(
    frame: Frame, names: list[str] | None, count: int | None, reserved: Sequence[Hashable]
) -> tuple[Hashable, ...] | None:
    if names is not None and not frame.is_array:
        return tuple(_find(name, frame) for name in names)
    if not count:
        return None
    for keys in (frame.names, [key for key in frame.names if key not in reserved]):
        if len(keys) == count:
            return tuple(keys)
    raise InputError(
        f"The model takes {count} columns and {frame.role} has {len(frame.names)}, with no names to match "
        "them by. Fit and evaluate on data frames, or pass the model's predictions in its place."
    )


def _find(name: str, frame: Frame) -> Hashable:
    if name in frame:
        return name
    # LightGBM stores names as text, with underscores for spaces.
    matches = [key for key in frame.names if str(key).replace(" ", "_") == name]
    if len(matches) != 1:
        raise InputError(
            f"The model needs the column {name!r}, which {frame.role} lacks. {suggestion(name, frame.names)}"
        )
    return matches[0]


def _rows_for_estimator(frame: Frame, keys: Sequence[Hashable] | None, names: list[str] | None) -> Any:
    rows = frame.native if keys is None else frame.select(keys)
    if isinstance(rows, pa.Table):  # few estimators take Arrow tables
        rows = rows.to_pandas()
    if names is not None and isinstance(rows, np.ndarray):
        return pd.DataFrame(rows, columns=names, copy=False).infer_objects()
    return rows
