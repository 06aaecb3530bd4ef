"""Cross-fitting: learn a selector without each fold, and score every row with one that never saw it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from stability.arrays import Floats, Ints
from stability.inputs.batches import Batch
from stability.nuisance.conditional_loss import Rows
from stability.nuisance.law import Law, fit_law
from stability.sets.base import UncertaintySet
from stability.worst_case.question import Encodings, Question, Reader
from stability.worst_case.selector import Prices, Selector, select
from stability.worst_case.settings import Settings
from stability.worst_case.split import Hand, Split

_REFERENCE_ROWS = 1_000


@dataclass(frozen=True)
class Scores:
    """Arrays with one row for each row of data and one column for each size, averaged over repeats."""

    score: Floats
    """ψ under a selector that did not learn from the row."""
    gap: Floats
    """ψ under selectors that did learn from it, less `score`. Zero outside the learning sample."""
    weights: Floats
    conditional_loss: Floats


@dataclass(frozen=True)
class CrossFit:
    """All that is kept of a fit. Any row's score at any size can be rebuilt from it."""

    reader: Reader
    split: Split
    selectors: list[Selector]
    """For each repeat, one for each fold."""

    def scorer(self, within: UncertaintySet, top: float | None = None) -> Scorer:
        return Scorer(self, within, top, [selector.prices(within, top) for selector in self.selectors])


@dataclass(frozen=True)
class Scorer:
    """A fit with its budget priced at each size."""

    fit: CrossFit
    within: UncertaintySet
    top: float | None
    prices: list[Prices]

    def __call__(self, batch: Batch, *, with_gap: bool = True) -> Scores:
        rows = self.fit.reader.read(batch)
        return self.score(rows, self.fit.split.deal(rows, batch, with_gap=with_gap))

    def score(self, rows: Rows, hands: Iterable[Hand]) -> Scores:
        score, in_sample, weights = np.zeros((3, len(rows), len(self.within.sizes)))
        conditional_loss, learned_from = np.zeros(len(rows)), np.zeros(len(rows), bool)
        for hand in hands:
            held_out, trained, cut = hand.held_out, hand.trained, len(hand.held_out)
            chosen = rows.take(np.concatenate([held_out, trained]), *hand.features)
            placed = self.fit.selectors[hand.selector].law.place(chosen)
            selection = select(
                placed, chosen.loss, self.within, self.prices[hand.selector].multiplier, self.top
            )
            score[held_out] += selection.score[:cut]
            weights[held_out] += selection.weights[:cut]
            conditional_loss[held_out] += placed.conditional_loss[:cut]
            in_sample[trained] += selection.score[cut:]
            learned_from[trained] = True
        gap = in_sample / self.fit.split.training_scores - score
        gap[~learned_from] = 0
        repeats = len(self.fit.split.fold)
        return Scores(score / repeats, gap / repeats, weights / repeats, conditional_loss / repeats)


def fit_selector(
    rows: Rows, fold: Ints, number: int, case_mix: Floats | None, loss_is_known: bool, learner: Any, seed: int
) -> Selector:
    """Learn one fold's selector from the other folds."""
    train, held_out = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
    law = fit_law(rows, train, held_out, loss_is_known=loss_is_known, learner=learner, seed=seed)
    return selector_of(law, rows, train, case_mix, seed)


def selector_of(law: Law, rows: Rows, train: Ints, case_mix: Floats | None, seed: int) -> Selector:
    """Return a law's selector, whose budget is averaged over some of the training rows."""
    size = min(len(train), max(_REFERENCE_ROWS, 10 * int(len(train) ** 0.5)))
    reference = np.random.default_rng(seed).choice(train, size, replace=False)
    weight = rows.weight if case_mix is None else case_mix * (1 if rows.weight is None else rows.weight)
    return Selector(law, rows.take(reference), None if weight is None else weight[reference])


def cross_fit(
    questions: Sequence[Question],
    sample: Batch,
    split: Split,
    settings: Settings,
    case_mixes: Sequence[Floats | None],
) -> list[CrossFit]:
    """Fit every fold of every repeat of every question, as one batch of tasks."""
    if not questions:
        return []
    encodings, readers = Encodings(), []

    def calls() -> Iterator[tuple[Any, ...]]:
        # One question at a time, so that the features of all are never held at once.
        for question, case_mix in zip(questions, case_mixes, strict=True):
            reader, rows = Reader.fit(question, sample, encodings)
            readers.append(reader)
            loss_is_known = question.columns(sample).loss_is_known
            for fold, number in product(split.fold, range(split.n_folds)):
                yield rows, fold, number, case_mix, loss_is_known, settings.learner, settings.seed + number

    each = len(split.fold) * split.n_folds
    selectors = list(settings.workers.run(fit_selector, calls(), "Learning", each * len(questions)))
    return [
        CrossFit(reader, split, selectors[each * at : each * (at + 1)]) for at, reader in enumerate(readers)
    ]
