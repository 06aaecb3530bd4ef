"""A table, and an audit's models, as the arguments that the library takes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import narwhals as nw

from stability.audit.settings import ModelSettings, Settings
from stability.errors import InputError, suggestion
from stability.inputs.files import read_table
from stability.inputs.frames import Frame, is_dask
from stability.inputs.labels import Label


@dataclass(frozen=True)
class Rows:
    """`X` holds neither the label nor a prediction, so that a preset cannot take them for inputs."""

    frame: Any
    X: Any
    y: Any


def read_rows(
    source: Any, required: Sequence[str], optional: Sequence[str], settings: Settings, keep_all: bool
) -> Rows:
    """Read a file or take a frame, check its columns, and set the label and the predictions apart."""
    outputs = [settings.target, *settings.prediction_columns]
    complete = [name for name in (*outputs, settings.groups, settings.weights) if name is not None]
    if isinstance(source, Path):
        measured = {*outputs, *settings.shift_columns, *optional, settings.weights}
        frame = read_table(
            source,
            columns=required,
            optional=optional,
            categorical=settings.categorical,
            complete=complete,
            codes=[name for name in complete if name == settings.groups and name not in measured],
            keep_all=keep_all,
        )
    else:
        frame = _checked(source, required, complete, settings.categorical)
    names = list(frame.columns)
    # A shift knows the label as TARGET, but a prediction by its name.
    named = {*settings.shift_columns} - {settings.target} | {settings.groups, settings.weights}
    X = frame.drop(columns=[name for name in outputs if name in names and name not in named])
    return Rows(frame, X, frame[settings.target] if settings.target in names else None)


def _checked(
    source: Any, required: Sequence[str], complete: Sequence[str], categorical: Sequence[str]
) -> Any:
    """Return a frame in memory as pandas or Dask, held to what a file is held to."""
    if is_dask(source) and hasattr(source, "columns"):
        frame = source
    elif isinstance(wrapped := nw.from_native(source, pass_through=True), nw.DataFrame):
        frame = wrapped.to_pandas()
        for name in frame.columns.intersection(complete):
            Frame(frame, "The table").vector(name, f"Column {name!r}")
    else:
        raise InputError(f"Expected a pandas, polars, Arrow or Dask table, not a {type(source).__name__}.")
    for name in required:
        if name not in frame.columns:
            raise InputError(f"There is no column {name!r}. {suggestion(name, frame.columns)}")
    declared = frame.columns.intersection(categorical)
    return frame.astype(dict.fromkeys(declared, "category")) if len(declared) else frame


def predictions(model: ModelSettings, rows: Rows) -> Any:
    """Return a prediction column, or a frame with a column named after each class."""
    if isinstance(model.prediction, str):
        # A new object each time: pandas 2 would give a site that is the audited table the very same one.
        return rows.frame[model.prediction].copy(deep=False)
    columns = model.prediction
    if not isinstance(columns, dict):
        labels = rows.y.drop_duplicates().compute() if is_dask(rows.frame) else rows.y
        columns = _by_class(columns, Label("y", Frame(labels).vector(labels, "y")))
    if len(set(columns.values())) < len(columns):
        raise InputError("Two classes have the same column of probabilities.")
    return rows.frame[list(columns.values())].rename(columns={name: key for key, name in columns.items()})


def _by_class(columns: Sequence[str], label: Label) -> dict[str, str]:
    """Match columns to classes by name. A match by order would be wrong in silence if the order were."""
    matched = {name: name for name in columns}  # a class may be absent from these rows
    for level in label.column(as_classes=True).levels:
        named = re.compile(rf"(^|[\W_]|(?<=\D)(?=\d)){re.escape(level)}\W*$", re.IGNORECASE)
        fitting = [name for name in columns if named.search(name)]
        if len(fitting) != 1 or fitting[0] not in matched:
            raise InputError(
                f"The names {list(columns)} do not say which column is for the class {level!r}. Name each "
                'class: prediction = { cat = "p1", dog = "p2" } in an audit file, or --class for each column.'
            )
        matched[level] = matched.pop(fitting[0])
    return matched
