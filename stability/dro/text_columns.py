"""Names the columns that a linear model cannot read."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stability.dro.estimator import as_input_errors
from stability.errors import InputError
from stability.inputs.frames import Frame


@contextmanager
def reading_numbers(X: Any) -> Iterator[None]:
    """Where scikit-learn refuses a table that holds text or dates, name the columns."""
    try:
        with as_input_errors():
            yield
    except (InputError, TypeError) as error:
        # Estimators are expected to raise TypeError for an array of arbitrary objects.
        names = _not_numbers(X) if isinstance(error, InputError) or hasattr(X, "columns") else []
        if not names:
            raise
        shown = ", ".join(map(repr, names[:10])) + ", ..." * (len(names) > 10)
        raise InputError(
            f"A linear model needs numbers, but these columns of X hold something else: {shown}. "
            "Encode them in a Pipeline, such as with OneHotEncoder, or use the robust LightGBM models."
        ) from error


def _not_numbers(X: Any) -> list[Hashable]:
    try:
        frame = Frame(X)
        if frame.is_array and frame.native.dtype.kind not in "OUS":
            return []
        return [name for name in frame.names if not _is_readable(np.asarray(frame.select([name])))]
    except InputError:  # X is no table, as scikit-learn's own message says.
        return []


def _is_readable(column: NDArray[Any]) -> bool:
    try:
        column[~pd.isna(column)].astype(float)
    except (ValueError, TypeError):
        return False
    return column.dtype.kind not in "mM"
