"""A source sample and a target sample, one after the other in every array."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from stability.arrays import Bools, Floats, Ints
from stability.checks import check_count
from stability.errors import InputError
from stability.inputs.evaluation import EvaluationSet
from stability.nuisance.folds import assign_folds
from stability.parallel import Workers

_FEWEST_ROWS = 5
_MANY_ROWS = 200_000


def effective_size(weights: Floats) -> float:
    """Return how many rows of equal weight these are worth."""
    return float(weights.sum() ** 2 / np.square(weights).sum()) if weights.any() else 0.0


@dataclass(frozen=True)
class Learning:
    """How to learn: `learner` for conditional means, and `classifier` to tell the two samples apart."""

    learner: Any = None
    classifier: Any = None
    folds: int = 5
    seed: int = 0
    n_jobs: int | None = None
    progress: bool | None = False

    def __post_init__(self) -> None:
        check_count("folds", self.folds, 2)

    @property
    def workers(self) -> Workers:
        return Workers(self.n_jobs, self.progress)

    def options(self, samples: Samples) -> dict[str, Any]:
        """Return the keywords of `cross_predict` for a conditional mean."""
        sampling = {"weight": samples.weight, "groups": samples.groups}
        return sampling | {"learner": self.learner, "seed": self.seed, "n_jobs": self.n_jobs}


@dataclass(frozen=True)
class Samples:
    """The weights and groups of the source's rows and then the target's. Weights have mean 1 in each."""

    n_source: int
    weight: Floats
    groups: Ints | None = None

    @classmethod
    def of(
        cls,
        sizes: tuple[int, int],
        weights: tuple[Floats | None, Floats | None] = (None, None),
        groups: tuple[Ints | None, Ints | None] = (None, None),
    ) -> Samples:
        for role, size, given in zip(("The source", "The target"), sizes, weights, strict=True):
            if (count := size if given is None else np.count_nonzero(given)) < _FEWEST_ROWS:
                raise InputError(f"{role} needs at least {_FEWEST_ROWS} rows that count, and has {count}.")
        weight = np.concatenate(
            [
                np.ones(n) if given is None else given / given.mean()
                for n, given in zip(sizes, weights, strict=True)
            ]
        )
        if all(codes is None for codes in groups):
            return cls(sizes[0], weight)
        if groups[0] is not None and not np.ptp(groups[0]):
            raise InputError("groups has one value in all of X, so the sampling error cannot be measured.")
        # A target that is a single group, such as one hospital, is itself the population in question.
        first, second = (
            np.arange(n) if codes is None or not np.ptp(codes) else codes
            for n, codes in zip(sizes, groups, strict=True)
        )
        return cls(sizes[0], weight, np.concatenate([first, second + first.max() + 1]))

    @classmethod
    def of_rows(cls, source: EvaluationSet, target: EvaluationSet) -> Samples:
        return cls.of(
            (source.n_rows, target.n_rows), (source.weight, target.weight), (source.groups, target.groups)
        )

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def source(self) -> slice:
        return slice(0, self.n_source)

    @property
    def target(self) -> slice:
        return slice(self.n_source, len(self))

    @cached_property
    def is_target(self) -> Bools:
        return np.repeat([False, True], [self.n_source, len(self) - self.n_source])

    def groups_of(self, side: slice) -> Ints | None:
        return None if self.groups is None else self.groups[side]

    def mean(self, values: Floats | Bools, side: slice) -> float:
        """Return the weighted mean over one side of values for all the rows."""
        weight = self.weight[side]
        return float(np.einsum("i,i", values[side], weight) / weight.sum())

    def total(self, scores: Floats) -> float:
        """Return the source's mean plus the target's, which is the form of every estimate here."""
        return self.mean(scores, self.source) + self.mean(scores, self.target)

    def join(self, source: Floats | float, target: Floats | float) -> Floats:
        joined = np.empty(len(self))
        joined[self.source], joined[self.target] = source, target
        return joined

    def without(self, rows: Bools) -> Samples:
        """Give these rows no weight."""
        return replace(self, weight=np.where(rows, 0.0, self.weight)) if rows.any() else self

    def folds(self, learning: Learning) -> Ints:
        """Return each row's fold. Every fold has its share of both samples."""
        calls = [
            (side.stop - side.start, learning.folds, self.groups_of(side), learning.seed + number)
            for number, side in enumerate((self.source, self.target))
        ]
        workers = Workers(learning.n_jobs if len(self) > _MANY_ROWS else 1)
        return np.concatenate(list(workers.run(assign_folds, calls, "Splitting", len(calls))))
