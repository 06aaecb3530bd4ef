"""Labels, predictions and weights travel with a Dask frame's rows as extra columns."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from stability.errors import InputError
from stability.inputs.batches import Request
from stability.inputs.frames import Frame, is_dask, is_name
from stability.inputs.models import is_estimator

_VECTORS = ("y", "groups", "sample_weight")


@dataclass(frozen=True)
class Packed:
    """Stands in for a Dask series, or a frame of class probabilities, whose columns joined X."""

    what: str
    names: tuple[Hashable, ...]
    is_series: bool

    @property
    def keys(self) -> list[str]:
        return [f"__stability {self.what} {position}" for position in range(len(self.names))]

    def unpack(self, part: pd.DataFrame) -> Any:
        if self.is_series:
            return part[self.keys[0]].rename(self.names[0])
        return part[self.keys].set_axis(list(self.names), axis=1)


def pack(request: Request) -> tuple[Any, Request]:
    """Return one Dask frame with all the data, and the request without any, for `unpack`."""
    X, collections = request.X, {}
    if not hasattr(X, "columns"):
        raise InputError(f"X must be a Dask DataFrame, not a Dask {type(X).__name__}.")

    def packed(value: Any, what: str) -> Any:
        if not is_dask(value):
            if value is None or is_name(value) or callable(value) or is_estimator(value):
                return value
            raise InputError(f"With a Dask frame, {what} must be a column's name or a Dask series.")
        if not hasattr(value, "map_partitions") or value.npartitions != X.npartitions:
            raise InputError(f"{what} must be a Dask series with the same {X.npartitions:,} partitions as X.")
        is_series = value.ndim == 1
        stand_in = Packed(what, (value.name,) if is_series else tuple(value.columns), is_series)
        collections[stand_in] = value
        return stand_in

    vectors = {role: packed(getattr(request, role), role) for role in _VECTORS}
    models = {name: packed(model, f"the column for {name!r}") for name, model in request.models.items()}
    empty = replace(request, X=list(X.columns), models=models, **vectors)
    if not collections:
        return X, empty
    stand_ins = tuple(collections)
    meta = _join(X._meta, *(value._meta for value in collections.values()), stand_ins=stand_ins)
    joined = X.map_partitions(
        _join,
        *collections.values(),
        stand_ins=stand_ins,
        meta=meta,
        align_dataframes=False,
        enforce_metadata=False,
    )
    return joined, empty


def _join(part: pd.DataFrame, *others: Any, stand_ins: tuple[Packed, ...]) -> pd.DataFrame:
    columns = {}
    for stand_in, other in zip(stand_ins, others, strict=True):
        if len(part) or len(other):
            Frame(part, "A partition of X").aligned(other, stand_in.what)
        table = pd.DataFrame(other)
        columns.update({key: table.iloc[:, position].array for position, key in enumerate(stand_in.keys)})
    return part.assign(**columns)


def unpack(request: Request, part: pd.DataFrame) -> Request:
    """Return the request for some rows of the packed frame, in memory."""

    def unpacked(value: Any) -> Any:
        return value.unpack(part) if isinstance(value, Packed) else value

    vectors = {role: unpacked(getattr(request, role)) for role in _VECTORS}
    models = {name: unpacked(model) for name, model in request.models.items()}
    return replace(request, X=part[request.X], models=models, **vectors)


def group_hashes(request: Request, part: pd.DataFrame) -> np.ndarray:
    """Return a number for each row that is the same for a group in every partition."""
    if isinstance(request.groups, Packed):
        groups = part[request.groups.keys[0]]
    else:
        groups = part.iloc[:, Frame(part).position(request.groups)]
    if groups.dtype.kind in "iu":  # one file may store as floats what another stores as integers
        groups = groups.astype(np.float64)
    return pd.util.hash_pandas_object(groups, index=False).to_numpy()
