"""One set of rows with its folds, on which any number of worst cases are fitted and summed."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from stability.arrays import Floats
from stability.inputs.batches import Batch, Request, open_source
from stability.worst_case.crossfit import CrossFit, cross_fit
from stability.worst_case.evidence import Evidence
from stability.worst_case.population import CaseMix, case_mixes
from stability.worst_case.question import Question
from stability.worst_case.settings import Settings
from stability.worst_case.split import Split


class Study:
    def __init__(self, request: Request, settings: Settings, population: Any = None) -> None:
        self.settings = settings
        self.source = open_source(request, settings.learning_rows, settings.seed)
        self.split = Split.of(self.source, settings)
        self._case_mixes = (
            {} if population is None else case_mixes(request, self.source, population, settings)
        )

    def case_mix(self, question: Question) -> CaseMix | None:
        return self._case_mixes.get((question.model, question.shift))

    def doubts(self, question: Question) -> tuple[str, ...]:
        """Return the doubts about a question's losses, columns and case mix."""
        sample, mix = self.source.sample, self.case_mix(question)
        return (
            question.losses(sample).warnings
            + question.columns(sample).warnings
            + (mix.warnings if mix else ())
        )

    def fit(self, questions: Sequence[Question], *, default_learner: bool = False) -> list[CrossFit]:
        settings = replace(self.settings, learner=None) if default_learner else self.settings
        ratios = [mix.ratio if mix else None for mix in map(self.case_mix, questions)]
        return cross_fit(questions, self.source.sample, self.split, settings, ratios)

    def summariser(self, question: Question) -> Callable[[Floats, Floats, Batch], Any]:
        """Return what turns a block's scores and gaps into something that adds up over blocks."""
        return Evidence.of if self.case_mix(question) is None else _keep_rows

    def conclude(self, question: Question, total: Any) -> Evidence:
        """Turn the sum of what `summariser` gave into evidence."""
        mix = self.case_mix(question)
        if mix is None:
            return total  # type: ignore[no-any-return]
        score, gap, position = (np.concatenate(parts) for parts in zip(*total, strict=True))
        order = np.argsort(position)
        return mix.evidence(score[order], gap[order])

    def add_up(self, task: Callable[[Batch], Sequence[Any]]) -> list[Any]:
        """Run a task on every block, and add up each of the things that it returns."""
        blocks = self.source.map(task, self.settings.workers, "Scoring")
        return list(reduce(lambda first, second: list(map(operator.add, first, second)), blocks))

    def per_row(self, task: Callable[[Batch], Floats]) -> Floats:
        """Return a task's value for each row, in input order."""
        values = np.empty(self.source.n_rows)
        for position, part in self.source.map(
            lambda batch: (batch.position, task(batch)), self.settings.workers, "Scoring"
        ):
            values[position] = part
        return values

    def normalised(self, ratio: Floats, cap: float) -> Floats:
        """Return held-out weights with a mean of exactly one, and none above the cap."""
        # The sample may hold only some of the rows, so their weights take a pass of their own.
        weight = None if self.source.sample.weight is None else self.per_row(operator.attrgetter("weight"))
        mean = np.average(ratio, weights=weight)
        if mean >= 1 or (mean > 0 and np.isinf(cap)):
            return ratio / mean  # type: ignore[no-any-return]
        room = cap - ratio if np.isfinite(cap) else np.ones_like(ratio)
        return ratio + room * (1 - mean) / np.average(room, weights=weight)  # type: ignore[no-any-return]


def run_all(tasks: Sequence[Callable[[Batch], list[Any]]], batch: Batch) -> list[Any]:
    """Run several tasks of `Study.add_up` as one."""
    return [np.fromiter(task(batch), object) for task in tasks]  # arrays, so that they add part by part


def _keep_rows(score: Floats, gap: Floats, batch: Batch) -> list[tuple[Any, ...]]:
    return [(score, gap, batch.position)]
