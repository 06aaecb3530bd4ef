"""The options that every worst-case estimate shares."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from stability.checks import check_count
from stability.errors import InputError, suggestion
from stability.inference import check_confidence_level
from stability.inputs.batches import Source
from stability.parallel import Workers
from stability.sets import Subsample
from stability.sets.base import UncertaintySet

LEARNING_ROWS = 500_000
FEWEST_ROWS = 20
FEWEST_ROWS_KEPT = 5
FEWEST_GROUPS = 3
MOST_SIZES = 1_000
_MANY_ROWS = 20_000


def seed_from(random_state: Any) -> int:
    """Return an integer seed for anything that NumPy takes as one."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(1 << 30))
    try:
        return int(np.random.default_rng(random_state).integers(1 << 30))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"random_state must be a whole number of 0 or more, not {random_state!r}."
        ) from error


@dataclass(frozen=True)
class Settings:
    within: UncertaintySet = field(default_factory=Subsample)
    learner: Any = None
    folds: int | None = None
    repeats: int = 1
    learning_rows: int = LEARNING_ROWS
    confidence_level: float = 0.95
    seed: int = 0
    workers: Workers = field(default_factory=Workers)

    @classmethod
    def of(
        cls,
        within: UncertaintySet | None,
        *,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> Settings:
        """Return checked settings from the keywords of a public function."""
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs must be a number of workers, or -1 for all cores; got {n_jobs!r}.")
        known = ["learner", "folds", "repeats", "learning_rows", "confidence_level"]
        known += ["random_state", "n_jobs", "progress"]
        for name in options.keys() - known:
            raise InputError(f"There is no option {name!r}. {suggestion(name, known)}")
        within = Subsample() if within is None else within
        return cls(within, seed=seed_from(random_state), workers=Workers(n_jobs, progress), **options)

    def __post_init__(self) -> None:
        if not isinstance(self.within, UncertaintySet):
            raise InputError(f"within must be a set, such as Subsample(0.8) or KL(0.1), not {self.within!r}.")
        if self.within.kind == "divergence":
            raise InputError(
                "A Divergence of your own works in dro.worst_case. To evaluate under a shift, use a named "
                "set: Subsample, KL, ChiSquare, CressieRead, Renyi or TotalVariation."
            )
        check_count("The number of sizes", len(self.within.sizes), 1, MOST_SIZES)
        check_confidence_level(self.confidence_level)
        check_count("repeats", self.repeats, 1, 1_000)
        check_count("learning_rows", self.learning_rows, 1_000, 10**9)
        if self.folds is not None:
            check_count("folds", self.folds, 2, 100)

    def folds_for(self, source: Source) -> int:
        """Return the number of folds, after checking that there are rows enough for the question."""
        sample = source.sample
        counts = np.ones(len(sample), bool) if sample.weight is None else sample.weight > 0
        check_enough_rows(source.n_rows - int((~counts).sum()), self.within)
        units = (
            int(counts.sum())
            if sample.groups is None
            else np.count_nonzero(np.bincount(sample.groups[counts]))
        )
        if units < (needed := max(self.folds or 0, FEWEST_GROUPS)):
            kind = "rows" if sample.groups is None else "groups"
            raise InputError(
                f"There are {units} {kind} to learn from, and cross-fitting needs at least {needed}."
            )
        # With many rows a fifth fold gains next to nothing, and four share out evenly over cores.
        return self.folds or min(5 if len(sample) < _MANY_ROWS else 4, int(units))


def check_enough_rows(n_rows: int, within: UncertaintySet) -> None:
    alpha = float(within.sizes.max()) if isinstance(within, Subsample) else 0.0
    needed = max(math.ceil(FEWEST_ROWS_KEPT / (1 - alpha) - 1e-6), FEWEST_ROWS)
    if n_rows >= needed:
        return
    if n_rows < FEWEST_ROWS:
        raise InputError(f"There are {n_rows} rows, and this worst case needs at least {needed:,}.")
    largest = math.floor(100 * (1 - FEWEST_ROWS_KEPT / n_rows)) / 100
    raise InputError(
        f"alpha = {alpha:g} keeps {n_rows * (1 - alpha):.2g} of the {n_rows:,} rows, which is too few "
        f"to estimate a risk. It needs at least {needed:,} rows. With these rows, use "
        f"within=Subsample({largest:g}) or less."
    )
