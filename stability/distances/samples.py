"""Two frames become the pooled table that every distance works on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stability.arrays import Bools
from stability.checks import check_count
from stability.distances.result import Distance, Measurement
from stability.errors import InputError
from stability.inputs.domains import two_domains
from stability.inputs.frames import Frame
from stability.inputs.table import Column, Table

PERMUTATIONS = 499
MIN_PERMUTATIONS = 19
MAX_PERMUTATIONS = 9_999


@dataclass
class Samples:
    """Source rows and then target rows, with the state of one call."""

    table: Table
    n_source: int
    n_target: int
    permutations: int
    rng: np.random.Generator
    doubts: list[str] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        return self.n_source + self.n_target

    @property
    def is_target(self) -> Bools:
        return np.arange(self.n_rows) >= self.n_source

    def distance(self, name: str, measured: Measurement, warnings: tuple[str, ...]) -> Distance:
        return Distance(
            **vars(measured), name=name, n_source=self.n_source, n_target=self.n_target, warnings=warnings
        )


def read_samples(
    X: Any,
    X_target: Any,
    columns: Sequence[Any] | None,
    transform: Any,
    permutations: int,
    random_state: int,
) -> Samples:
    """Transform each frame, pick the columns, and pool the rows."""
    check_count("permutations", permutations, MIN_PERMUTATIONS, MAX_PERMUTATIONS)
    check_count("random_state", random_state, 0, 2**32 - 1)
    if transform is not None:
        X, X_target = _transformed(X, transform, "X"), _transformed(X_target, transform, "X_target")
    domains = two_domains(X, X_target, [columns] if isinstance(columns, str) else columns)
    if min(domains.n_source, domains.n_target) < 2:
        raise InputError(
            f"A distance needs at least 2 rows in each sample. X has {domains.n_source:,} "
            f"and X_target has {domains.n_target:,}."
        )
    rng = np.random.default_rng(random_state)
    table = replace(domains.table, columns=tuple(_shuffle_levels(c, rng) for c in domains.table.columns))
    return Samples(table, domains.n_source, domains.n_target, permutations, rng, list(domains.warnings))


def _transformed(X: Any, transform: Any, role: str) -> Frame:
    apply = getattr(transform, "transform", transform)
    if not callable(apply):
        raise InputError(f"transform must be a function or a fitted transformer, not {transform!r}.")
    n_rows = Frame(X, role).n_rows
    result = Frame(apply(X), f"transform({role})")
    if result.n_rows != n_rows:
        raise InputError(f"transform turned the {n_rows:,} rows of {role} into {result.n_rows:,} rows.")
    return result


def _shuffle_levels(column: Column, rng: np.random.Generator) -> Column:
    """Levels seen only in the target have the last codes, which would tell a test each row's sample."""
    if column.kind != "category":
        return column
    order = np.argsort(np.array(column.levels, dtype=object))[rng.permutation(len(column.levels))]
    codes = np.argsort(order).astype(np.int32)
    return replace(column, values=codes[column.values], levels=tuple(column.levels[i] for i in order))
