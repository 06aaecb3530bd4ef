"""A table as the learners see it: standardised numbers, and codes for its discrete columns."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from stability.arrays import Bools, Floats, Ints

Result = TypeVar("Result")

_CACHED_NUMBERS = 1 << 17


@dataclass(frozen=True, eq=False)
class Features:
    """Encoded rows. Arrays have one line for each feature, so that a feature is contiguous."""

    dense: Floats
    family: Ints
    """For each dense feature, the set of features whose effects are expected to be of like size."""
    is_continuous: Bools
    """For each dense feature, whether it takes too many values to have indicators."""
    codes: Ints
    code_counts: tuple[int, ...]
    is_discrete: bool
    """Whether the codes tell everything about a row."""
    _known: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def continuous(cls, lines: Floats) -> Features:
        """Return features made of numbers that are near to standard scores already."""
        count, n_rows = lines.shape
        no_codes = np.empty((0, n_rows), np.int32)
        return cls(lines.astype(np.float32), np.zeros(count, int), np.ones(count, bool), no_codes, (), False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": {}}  # what is remembered stays off the wire

    def __len__(self) -> int:
        return self.dense.shape[1]

    @property
    def numbers(self) -> Floats:
        """The dense features with one line for each row, as scikit-learn takes them."""
        return self.dense.T

    @property
    def is_level(self) -> Bools:
        """For each dense feature, whether its family holds nothing continuous, as a category's does."""
        return np.isin(self.family, self.family[self.is_continuous], invert=True)

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Return a result that is kept for as long as these features are."""
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]  # type: ignore[no-any-return]

    def take(self, rows: Ints | slice) -> Features:
        if isinstance(rows, slice):
            return replace(self, dense=self.dense[:, rows], codes=self.codes[:, rows])
        return replace(self, dense=self.dense.take(rows, axis=1), codes=self.codes.take(rows, axis=1))

    def typical_row(self) -> Features:
        """Return one row with every number at its centre and no known level."""
        unseen = np.array(self.code_counts, np.int32).reshape(-1, 1) - 1
        return replace(self, dense=np.zeros((len(self.dense), 1), np.float32), codes=unseen)

    def __add__(self, other: Features) -> Features:
        """Put two sets of columns side by side. A single row on the left is repeated."""
        if not len(other.dense) and len(self) == len(other):
            return self

        def beside(left: Floats | Ints, right: Floats | Ints) -> np.ndarray:
            joined = np.empty((len(left) + len(right), len(other)), right.dtype)
            joined[: len(left)], joined[len(left) :] = left, right
            return joined

        return Features(
            beside(self.dense, other.dense),
            np.concatenate([self.family, other.family + self.family.max(initial=0) + 1]),
            np.concatenate([self.is_continuous, other.is_continuous]),
            beside(self.codes, other.codes),
            self.code_counts + other.code_counts,
            self.is_discrete and other.is_discrete,
        )


def cached_pieces(n_rows: int, n_lines: int) -> list[slice]:
    """Split rows of so many lines into pieces that stay in the processor's cache."""
    step = max(_CACHED_NUMBERS // n_lines, 1024)
    return [slice(start, start + step) for start in range(0, n_rows, step)]
