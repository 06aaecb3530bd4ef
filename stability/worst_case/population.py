"""The worst case at another site's case mix.

The worst case is taken within each value of Z, so only the average over Z changes. With ψ a row's
score, m(Z) = E[ψ | Z] and r(Z) the density ratio, that average is mean_target(m) + mean_source(r(ψ − m)).
An error in r or in m alone does not bias it.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stability.arrays import Bools, Floats, Ints
from stability.errors import InputError
from stability.inference import Moments, interval
from stability.inputs.batches import InMemory, Request, Source
from stability.inputs.evaluation import EvaluationSet
from stability.inputs.frames import Frame, is_name
from stability.inputs.target import read_target, stacked_columns
from stability.nuisance.features import Features
from stability.nuisance.ratio.samples import Learning, Samples, effective_size
from stability.nuisance.ratio.weights import Ratio, fit_ratio, widening
from stability.nuisance.regression import cross_predict
from stability.shifts import TARGET
from stability.worst_case.evidence import Evidence
from stability.worst_case.settings import Settings

_ROWS_A_FEATURE = 50
_RIDGE = 1.0


@dataclass(frozen=True)
class CaseMix:
    """Carries scores from the source's P(Z) to the target's. Arrays hold source rows, then target rows."""

    samples: Samples
    weight: Floats
    """Under these, both samples stand for the part of the target that the source covers."""
    basis: Floats
    """Functions of Z on which any score is regressed, so that a difference of scores carries over exactly."""
    fold: Ints
    learned_from: Bools
    unknown_share: float
    ratio: Floats
    """r(Z) for the rows of the learning sample."""
    warnings: tuple[str, ...]

    def evidence(self, score: Floats, gap: Floats) -> Evidence:
        """Return the evidence at the target, from arrays with a row for each source row."""
        source, target, groups = self.samples.source, self.samples.target, self.samples.groups_of
        expected = self._expected(score)
        residuals = Moments.of((score - expected[source]).T, self.weight[source], groups(source))
        means = Moments.of(expected[target].T, self.weight[target], groups(target))
        gaps = Moments.of(gap.T, self.weight[source] * self.learned_from, groups(source))
        return Evidence((residuals, means), gaps, self.unknown_share)

    def _expected(self, score: Floats) -> Floats:
        """Return each row's m(Z), by least squares on the other folds."""
        source = self.samples.source
        basis, fold, weight = self.basis[source], self.fold[source], self.weight[source]
        sums = []
        for number in range(self.fold.max() + 1):
            rows = np.flatnonzero(fold == number)
            weighted = basis[rows].T * weight[rows]
            sums.append((weighted @ basis[rows], weighted @ score[rows]))
        gram, products = (np.sum(parts, axis=0) for parts in zip(*sums, strict=True))
        penalty = np.diag([1e-12] + [_RIDGE] * (len(gram) - 1))
        expected = np.empty((len(self.fold), score.shape[1]))
        for number, (own_gram, own_products) in enumerate(sums):
            rows = np.flatnonzero(self.fold == number)
            expected[rows] = self.basis[rows] @ np.linalg.solve(
                gram - own_gram + penalty, products - own_products
            )
        return expected


def case_mixes(
    request: Request, source: Source, population: Any, settings: Settings
) -> dict[tuple[str, str], CaseMix]:
    """Return a case mix for each model and shift. Those with the same Z share one."""
    if not isinstance(source, InMemory):
        raise InputError("population= needs X in memory. Collect X, or a random sample of it, first.")
    by_columns: dict[tuple[Hashable, ...], list[tuple[str, str]]] = {}
    for key, columns in source.sample.columns.items():
        if not columns.immutable_keys:
            raise InputError(
                f"population= sets the distribution of the immutable columns, but "
                f"{request.shifts[key[1]]!r} has none. Name the columns that make up the case mix as "
                "immutable, or use target_risk."
            )
        by_columns.setdefault(columns.immutable_keys, []).append(key)
    rows = EvaluationSet(request.X, request.y, groups=request.groups, sample_weight=request.sample_weight)
    site = _read_population(population, request, needs_label=any(TARGET in keys for keys in by_columns))
    mixes: dict[tuple[str, str], CaseMix] = {}
    for keys, questions in by_columns.items():
        models = list(dict.fromkeys(model for model, _ in questions))
        mixes |= dict.fromkeys(questions, _fit(rows, site, keys, models, source, settings))
    return mixes


def _read_population(population: Any, request: Request, needs_label: bool) -> EvaluationSet:
    X, y = population if isinstance(population, tuple) and len(population) == 2 else (population, None)
    frame = Frame(X, "population")
    name = request.y if is_name(request.y) else getattr(request.y, "name", None)
    if needs_label and y is None:
        if not is_name(name) or name not in frame:
            raise InputError(
                "The label is immutable, so it is a part of the case mix, but population has no labels. "
                "Pass population=(X_target, y_target), or leave TARGET out of the immutable columns."
            )
        y = name
    return read_target(frame, y, request.groups, request.sample_weight)


def _fit(
    rows: EvaluationSet,
    site: EvaluationSet,
    keys: Sequence[Hashable],
    models: list[str],
    source: Source,
    settings: Settings,
) -> CaseMix:
    sample, samples = source.sample, Samples.of_rows(rows, site)
    learning = Learning(folds=settings.folds_for(source), seed=settings.seed, n_jobs=settings.workers.n_jobs)
    table = stacked_columns(rows, site, keys, sample.losses[models[0]].prediction)
    ratio = fit_ratio(table, samples, learning)
    reweighting, doubts = ratio.reweighting(), ratio.doubts()
    weight = samples.weight * samples.join(reweighting.weights, reweighting.kept)
    if not weight[samples.target].any():
        raise InputError(f"Nothing can be said of this population. {doubts[0]}")
    unknown = _unknown_share(1 - reweighting.kept, samples, settings.confidence_level)
    if unknown:
        share = 1 - float(np.average(reweighting.kept, weights=site.weight))
        doubts += [widening(share, reweighting.cap, sample.losses[model].range) for model in models]

    features, fold = ratio.classifier.encoder.encode(table), samples.folds(learning)
    learned_from = np.zeros(len(samples), bool)
    learned_from[sample.position] = True
    options: dict[str, Any] = learning.options(samples) | {"train_on": learned_from}
    indices = []
    for model in models:
        losses = np.zeros(len(samples))
        losses[sample.position] = sample.losses[model].values
        # The worst case at Z follows the loss's mean there, and its spread.
        mean = cross_predict(features, losses, fold, **options)
        spread = cross_predict(features, np.abs(losses - mean), fold, **options)
        indices += [mean, spread]
    basis = _basis(indices, ratio, features, weight)
    in_sample = reweighting.weights[sample.position]
    return CaseMix(
        samples, weight, basis, fold, learned_from[samples.source], unknown, in_sample, tuple(doubts)
    )


def _unknown_share(unknown: Floats, samples: Samples, confidence_level: float) -> float:
    """Return the upper limit of the share, which is itself measured on a sample."""
    moments = Moments.of(unknown, samples.weight[samples.target], samples.groups_of(samples.target))
    return float(min(interval(moments.mean, [moments], confidence_level)[1][0], 1 - 1e-9))


def _basis(indices: list[Floats], ratio: Ratio, features: Features, weight: Floats) -> Floats:
    def standardised(line: Floats) -> Floats:
        line = line - np.average(line, weights=weight)
        spread = np.sqrt(np.average(line**2, weights=weight))
        return line / spread if spread > 0 else line

    lines = [standardised(line) for line in (*indices, ratio.classifier.log_ratio)]
    lines += [standardised(np.minimum(line**2, 9)) for line in lines[:-1]]
    room = effective_size(weight[ratio.samples.source]) / _ROWS_A_FEATURE
    if len(lines) + len(features.dense) <= room:
        lines += list(features.dense)
    return np.column_stack([np.ones(len(weight)), *lines[: max(int(2 * room), len(indices))]])
