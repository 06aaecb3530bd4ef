"""Evaluation rows in blocks, so that one estimator serves a frame in memory and one on a cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np

from stability.arrays import Floats, Ints
from stability.errors import InputError
from stability.inputs.evaluation import EvaluationSet
from stability.inputs.frames import is_dask
from stability.inputs.losses import Losses
from stability.inputs.shift_columns import ShiftColumns
from stability.parallel import Workers
from stability.shifts import Shift

Result = TypeVar("Result")

BLOCK_ROWS = 16_384
FEWEST_LEARNING_GROUPS = 20


@dataclass(frozen=True)
class Request:
    """What the user asked about, before any of it is read."""

    X: Any
    y: Any
    models: Mapping[str, Any]
    shifts: Mapping[str, Shift]
    scoring: Mapping[str, Any] = field(default_factory=dict)
    """Keywords of `EvaluationSet.score`, or of `EvaluationSet.given`."""
    models_are_losses: bool = False
    groups: Any = None
    sample_weight: Any = None


@dataclass(frozen=True)
class Batch:
    """Some of the rows, with every model's losses and every shift's columns. Groups are whole."""

    losses: dict[str, Losses]
    columns: dict[tuple[str, str], ShiftColumns]
    """By model and shift."""
    weight: Floats | None
    groups: Ints | None
    position: Ints
    """Each row's place in the user's input."""
    in_sample: Ints
    """Each row's place in the sample for learning, or −1."""

    def __len__(self) -> int:
        return len(self.position)

    def take(self, rows: Ints | slice) -> Batch:
        taken: dict[int, Any] = {}

        def part(value: Any) -> Any:
            # Models share their columns, and so should the copies.
            if isinstance(value, np.ndarray):
                return value[rows]
            if hasattr(value, "n_rows"):
                columns = tuple(part(column) for column in value.columns)
                return replace(value, columns=columns, n_rows=len(position))
            if not hasattr(value, "__dataclass_fields__"):
                return value
            if id(value) not in taken:
                fields = value.__dataclass_fields__
                taken[id(value)] = replace(value, **{name: part(getattr(value, name)) for name in fields})
            return taken[id(value)]

        position = self.position[rows]
        return Batch(
            {model: part(losses) for model, losses in self.losses.items()},
            {key: part(columns) for key, columns in self.columns.items()},
            part(self.weight),
            part(self.groups),
            position,
            self.in_sample[rows],
        )

    def blocks(self) -> list[Ints | slice]:
        """Split the rows into pieces that fit in the processor's cache."""
        starts = range(0, len(self), BLOCK_ROWS)
        if self.groups is None or len(starts) == 1:
            return [slice(start, start + BLOCK_ROWS) for start in starts]
        order = np.argsort(self.groups, kind="stable")
        ordered = self.groups[order]
        cuts = np.unique(ordered.searchsorted(ordered[::BLOCK_ROWS]))
        return list(np.split(order, cuts[1:]))


class Source(Protocol):
    """All the rows of a request."""

    n_rows: int
    sample: Batch
    """A random sample of whole groups to learn from, or every row where there are few enough."""

    def map(self, task: Callable[[Batch], Result], workers: Workers, label: str) -> Iterator[Result]:
        """Run a task on blocks that hold each row once. The blocks and their order never change."""


def read_batch(request: Request, like: Batch | None = None) -> Batch:
    """Check and encode a request whose rows are in memory, or one part of the rows `like` another."""
    rows = EvaluationSet(
        request.X,
        request.y,
        groups=request.groups,
        sample_weight=request.sample_weight,
        is_part=like is not None,
    )
    losses = {name: _read_losses(request, name, rows, like) for name in request.models}
    columns = {
        (model, name): rows.resolve(shift, losses[model], losses.values())
        if like is None
        else rows.resolve_like(like.columns[model, name], losses[model])
        for model in losses
        for name, shift in request.shifts.items()
    }
    position = np.arange(rows.n_rows)
    return Batch(losses, columns, rows.weight, rows.groups, position, position)


def _read_losses(request: Request, name: str, rows: EvaluationSet, like: Batch | None) -> Losses:
    model, scoring = request.models[name], request.scoring
    try:
        if request.models_are_losses:
            return rows.given(model, **scoring)
        if like is None:
            return rows.score(model, **scoring)
        return rows.score_like(like.losses[name], model, scoring.get("loss"), scoring.get("loss_range"))
    except InputError as error:
        if len(request.models) == 1:
            raise
        raise type(error)(f"Model {name!r}: {error.args[0]}", *error.args[1:]) from error


def sampling_draws(seed: int, start: int, count: int) -> Floats:
    """Return a uniform number for each row from `start` on, whichever way the rows are cut into parts."""
    return np.random.Generator(np.random.PCG64(seed).advance(start)).random(count)


class InMemory:
    """Rows in memory. Up to `learning_rows` of them are copied, and the rest stay the caller's."""

    def __init__(self, rows: Batch, learning_rows: int, seed: int) -> None:
        self.n_rows = len(rows)
        if self.n_rows <= learning_rows:
            self.sample = self._rows = rows.take(rows.position)
            return
        share = learning_rows / self.n_rows
        if rows.groups is None:
            is_chosen = sampling_draws(seed, 0, self.n_rows) < share
        else:
            draws = sampling_draws(seed, 0, rows.groups.max() + 1)
            is_chosen = (draws <= max(share, np.sort(draws)[:FEWEST_LEARNING_GROUPS][-1]))[rows.groups]
        chosen = np.flatnonzero(is_chosen)
        in_sample = np.full(self.n_rows, -1, np.int32)
        in_sample[chosen] = np.arange(len(chosen))
        self._rows = replace(rows, in_sample=in_sample)
        self.sample = self._rows.take(chosen)

    def map(self, task: Callable[[Batch], Result], workers: Workers, label: str) -> Iterator[Result]:
        blocks = self._rows.blocks()
        if len(blocks) == 1:
            workers = replace(workers, n_jobs=1)
        return workers.run(task, ((self._rows.take(block),) for block in blocks), label, len(blocks))


def open_source(request: Request, learning_rows: int, seed: int) -> Source:
    if is_dask(request.X):
        from stability.inputs.partitions import open_partitions  # which imports Dask

        return open_partitions(request, learning_rows, seed)
    return InMemory(read_batch(request), learning_rows, seed)
