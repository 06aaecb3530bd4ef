"""Any table in memory, read a column at a time, and the vectors that go with its rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from stability.arrays import Floats
from stability.errors import InputError, suggestion
from stability.inputs.columns import Cells, as_cells, as_numbers, encode, is_missing, refuse_rows
from stability.inputs.table import Column, Table


class Frame:
    """A pandas, polars or Arrow table, or an array, whose columns are encoded when first asked for.

    `role` is what error messages call it. An array's columns are named by their positions.
    """

    def __init__(self, X: Any, role: str = "X") -> None:
        self.role = role
        self.native = _as_table(X, role)
        self.is_array = isinstance(self.native, np.ndarray) or sparse.issparse(self.native)
        self.names: list[Hashable]
        if self.is_array:
            self.names = list(range(self.native.shape[1]))
        elif isinstance(self.native, pa.Table):
            self.names = list(self.native.column_names)
        else:
            self.names = list(self.native.columns)
        self.n_rows: int = self.native.shape[0]
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._columns: dict[Hashable, Column] = {}
        if not self.n_rows:
            raise InputError(f"{role} has no rows.")
        if len(self._positions) < len(self.names):
            name, count = Counter(self.names).most_common(1)[0]
            raise InputError(f"{role} has {count} columns named {name!r}. Give each its own name.")

    def __contains__(self, key: Hashable) -> bool:
        return key in self._positions

    def position(self, key: Hashable) -> int:
        if key in self:
            return self._positions[key]
        if self.is_array:
            advice = f"It is an array, so its columns are the positions 0 to {len(self.names) - 1}."
        else:
            advice = suggestion(key, self.names)
        raise InputError(f"{self.role} has no column {key!r}. {advice}")

    def cells(self, key: Hashable) -> Cells:
        position = self.position(key)
        if sparse.issparse(self.native):
            return as_cells(self.native[:, [position]].toarray().ravel())
        if self.is_array:
            return as_cells(_numbers_if_spelled(self.native[:, position]))
        return as_cells(self.native[key])

    def column(self, key: Hashable) -> Column:
        if key not in self._columns:
            column = encode(str(key), self.cells(key))
            if column.kind == "number":
                advice = "Cap such values, or make them missing."
                refuse_rows(np.isinf(column.values), f"Column {key!r} of {self.role}", "infinite", advice)
            self._columns[key] = column
        return self._columns[key]

    def table(self, keys: Iterable[Hashable] | None = None) -> Table:
        return Table(tuple(self.column(key) for key in (self.names if keys is None else keys)), self.n_rows)

    def select(self, keys: Sequence[Hashable]) -> Any:
        """Return these columns, unencoded, in the caller's own kind of table."""
        positions = [self.position(key) for key in keys]
        if list(keys) == self.names:
            return self.native
        if isinstance(self.native, pd.DataFrame):
            return self.native.iloc[:, positions]
        return (
            self.native.select(positions) if isinstance(self.native, pa.Table) else self.native[:, positions]
        )

    def aligned(self, values: Any, what: str) -> Any:
        """Return a series or an array with one entry for each row. Rows match by position."""
        if not hasattr(values, "shape") and not isinstance(values, pa.Array | pa.ChunkedArray):
            values = _as_array(values, what)
        shape = getattr(values, "shape", None)
        if shape == ():
            raise InputError(f"{what} must have one value for each row, but it is {values.item()!r}.")
        if (length := shape[0] if shape else len(values)) != self.n_rows:
            raise InputError(f"{self.role} has {self.n_rows:,} rows, but {what} has {length:,}.")
        if isinstance(values, pd.Series | pd.DataFrame) and isinstance(self.native, pd.DataFrame):
            ours, theirs = self.native.index, values.index
            if not ours.equals(theirs) and ours.isin(theirs).all() and theirs.isin(ours).all():
                raise InputError(
                    f"{self.role} and {what} have the same index labels in different orders. Rows match by "
                    f"position, so put both in one order, or pass {what} as an array if they already are."
                )
        return values

    def vector(self, values: Any, what: str) -> Cells:
        """Return one complete value for each row, from a vector or from the name of a column."""
        if is_name(values):
            cells = self.cells(values)
        else:
            values = self.aligned(values, what)
            shape = getattr(values, "shape", ())
            if len(shape) > 1 and shape[1:] != (1,):
                raise InputError(f"{what} must have one value for each row, but its shape is {tuple(shape)}.")
            if len(shape) > 1:
                values = np.asarray(values)[:, 0]
            is_tensor = hasattr(values, "__dlpack__") and not isinstance(values, np.ndarray | pa.Array)
            cells = as_cells(np.asarray(values) if is_tensor else values)
        bad = ~np.isfinite(cells) if isinstance(cells, np.ndarray) else is_missing(cells)
        refuse_rows(bad, what, "missing or infinite", "Fill in or remove those rows.")
        return cells

    def numbers(self, values: Any, what: str) -> Floats:
        """Return one finite number for each row."""
        cells = self.vector(values, what)
        numbers = as_numbers(cells)
        if numbers is None:
            raise InputError(f"{what} must be numbers, but it holds values such as {str(cells[0])!r}.")
        return numbers


def is_name(value: Any) -> bool:
    """Return whether an argument names a column, as opposed to holding its values."""
    return isinstance(value, str | int | np.integer) and not isinstance(value, bool)


def is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__")


def _as_table(X: Any, role: str) -> Any:
    if isinstance(X, pd.DataFrame | pa.Table):
        return X
    if isinstance(X, pa.RecordBatch):
        return pa.Table.from_batches([X])
    if sparse.issparse(X):
        return X.tocsc()
    if isinstance(X, Mapping) or (isinstance(X, np.ndarray) and X.dtype.names):
        try:
            return pd.DataFrame(X)
        except ValueError as error:
            raise InputError(f"{role} is not a table: {error}.") from error
    if not isinstance(X, np.ndarray):
        wrapped = nw.from_native(X, allow_series=True, pass_through=True)
        if isinstance(wrapped, nw.LazyFrame):
            raise InputError(
                f"{role} is a lazy frame. Collect it into memory first. Only evaluate, "
                "worst_case_risk and compare take a Dask frame."
            )
        if isinstance(wrapped, nw.Series):
            wrapped = wrapped.to_frame()
        if isinstance(wrapped, nw.DataFrame):
            is_read_directly = wrapped.implementation.is_polars() or wrapped.implementation.is_pandas()
            return wrapped.to_native() if is_read_directly else wrapped.to_arrow()
    array = _as_array(X, role)
    if array.ndim not in (1, 2):
        found = f"has shape {array.shape}" if array.ndim else f"is a {type(X).__name__}"
        raise InputError(f"{role} must be a table of rows and columns, but it {found}.")
    return array[:, None] if array.ndim == 1 else array


def _as_array(values: Any, what: str) -> NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray):
        return values
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The rows of {what} differ in length.") from error
    # NumPy would spell the numbers and NaNs of a mixed list as text.
    return np.asarray(values, object) if array.dtype.kind == "U" and array is not values else array


def _numbers_if_spelled(values: NDArray[Any]) -> NDArray[Any]:
    """Undo what NumPy does to numbers that share an array with text."""
    if values.dtype.kind != "U":
        return values
    try:
        return values.astype(np.float64)
    except ValueError:
        return values
