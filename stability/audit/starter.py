"""Writes a first audit file from a table's columns."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from stability.audit.places import at
from stability.errors import InputError, warn
from stability.inputs.columns import is_missing
from stability.inputs.files import read_table
from stability.inputs.frames import Frame, is_dask
from stability.inputs.identifiers import find_identifiers
from stability.inputs.labels import Label, position_of, usual_pair
from stability.report.words import printable

_PREDICTION = re.compile(r"^(p|y_?hat)($|[\W_\d])|pred|prob|^(model_?)?score", re.IGNORECASE)
_FIRST_ROWS = 100_000
_TEMPLATE = """\
# Run this audit with: stability run {audit} --out report

data = {data}  # held-out rows, relative to this file
target = {target}
# loss = "brier"  # or zero_one, log_loss, squared_error, absolute_error; by default, to suit the predictions
{pos_label}  # needed for two classes other than 0/1, -1/1 or true/false
# metrics = ["recall", "precision"]  # at cutoff = 0.5
# groups = "patient"  # a column whose rows belong together
# weights = "weight"
{categorical}
# Each model is a column of predictions, or a LightGBM or skops file.
[models]
{models}
# candidate = {{ file = "model.txt" }}

# A shift says which columns may change (mutable) and which keep their distribution (immutable).
# This one lets every column change. Narrow it to the change that you expect.
[shifts.inputs]
mutable = {inputs}
immutable = []
{missing_shift}
# By default the sizes are alpha = 0, 0.05, ..., 0.9, where the worst case is a share 1 - alpha.
# [sets.kl]
# radius = [0.05, 0.1, 0.2]

# Rows from another site, with or without labels, are placed on the curves.
# [sites]
# north = {{ data = "north.csv" }}

# Until there is a gate, the audit reports and never fails. Choose the limit before you look.
# [[gates]]
# model = {model}
# shift = "inputs"
# alpha = 0.8
# max_risk = 0.2
"""
_CATEGORICAL = """
# These columns hold cells that cannot be read as numbers or dates, so they count as categories.
# If one is a quantity, correct the table and take it off this list.
categorical = {names}
"""
_MISSING_SHIFT = """
# Here only whether these columns were measured may change.
[shifts.measurement]
mutable = {mutable}
immutable = [{target}]
"""


def starting_file(
    table: Path, target: str, predictions: Sequence[str], pos_label: str | None, audit: Path
) -> str:
    """Return the text of an audit file that is to be saved at `audit`. It quotes no value of the table."""
    with at(table):
        rows = read_table(table, columns=[target, *predictions], complete=[target], keep_all=True)
        frame = Frame(rows.head(_FIRST_ROWS, npartitions=1) if is_dask(rows) else rows)
        others = [name for name in frame.names if name != target]
        named = [str(name) for name in others if _PREDICTION.search(str(name))]
        models = list(predictions) or [name for name in named if frame.column(name).kind == "number"]
        identifiers = find_identifiers(frame, others)
        inputs = [str(name) for name in others if name not in {*models, *identifiers}]
        if not inputs:
            raise InputError("No column is left to shift, beside the target, predictions and identifiers.")
        label = Label(target, frame.vector(target, f"Column {target!r}"))
        # Only the first rows of a folder were read, and any rows may lack the positive class.
        if pos_label is not None and not is_dask(rows) and len(label.classes) > 1:
            position_of(pos_label, label.classes)
    if pos_label is None and label.has_at_most(2) and usual_pair(label.classes) is None:
        classes = " or ".join(repr(value) for value in label.classes)
        warn([f"Set pos_label in {audit.name} to the class whose probability is predicted: {classes}."])
    as_text = [] if is_dask(rows) else [name for name in rows.attrs["read_as_text"] if name in inputs]
    gaps = [
        f"{{ missing = {_quoted(name)} }}" for name in inputs if 0 < is_missing(frame.cells(name)).mean() < 1
    ]
    entries = [f"{_key(name)} = {{ prediction = {_quoted(name)} }}" for name in models]
    return _TEMPLATE.format(
        audit=printable(audit.name),
        data=_quoted(Path(os.path.relpath(table.resolve(), audit.resolve().parent)).as_posix()),
        target=_quoted(target),
        pos_label='# pos_label = "the positive class"'
        if pos_label is None
        else f"pos_label = {_quoted(pos_label)}",
        categorical=_CATEGORICAL.format(names=_array(list(map(_quoted, as_text)))) if as_text else "",
        models="\n".join(entries or ['# current = { prediction = "the name of its column" }']),
        model=_quoted(models[0] if models else "current"),
        inputs=_array([_quoted(name) for name in inputs]),
        missing_shift=_MISSING_SHIFT.format(mutable=_array(gaps), target=_quoted(target)) if gaps else "",
    )


def _quoted(text: str) -> str:
    # A JSON string is a TOML string, except that TOML wants the delete character escaped too.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name)


def _array(entries: Sequence[str]) -> str:
    return "[\n" + "".join(f"    {entry},\n" for entry in entries) + "]"
