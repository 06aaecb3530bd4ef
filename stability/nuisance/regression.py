"""The learner of every conditional mean: a shrunk linear model, cell means, then boosted trees."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from stability.arrays import Bools, Floats, Ints
from stability.errors import InputError
from stability.nuisance.boosting import Boosting
from stability.nuisance.cell_effects import CellEffect, fit_cell_effects
from stability.nuisance.encoder import MOST_INDICATORS
from stability.nuisance.features import Features
from stability.nuisance.folds import assign_folds
from stability.nuisance.linear import LinearModel, fit_linear
from stability.nuisance.link import Link, Response
from stability.nuisance.slant import Slant, SlantedTrees
from stability.parallel import Workers

_FEWEST_ROWS_FOR_TREES = 60
_FREEDOM_A_COEFFICIENT = 0.4
_MOST_FORCED_ROUNDS = 16


class Term(Protocol):
    def margin(self, features: Features) -> Floats: ...


@dataclass(frozen=True)
class Regression:
    """E[response | features], as a sum of terms on the link's scale."""

    link: Link
    terms: tuple[Term, ...] = ()

    def margin(self, features: Features) -> Floats:
        margin = np.zeros(len(features), np.float32)
        for term in self.terms:
            margin += term.margin(features)
        return margin

    def predict(self, features: Features) -> Floats:
        return self.link.to_response(self.margin(features))


@dataclass(frozen=True)
class _UserTerm:
    estimator: Any
    link: Link

    @staticmethod
    def matrix(features: Features) -> Floats:
        # Only the commonest levels have indicators, so a column with many also comes as its codes.
        many_levels = np.array(features.code_counts, int) > MOST_INDICATORS + 1
        return np.column_stack([features.numbers, features.codes[many_levels].T]).astype(float)

    @classmethod
    def fit(
        cls, learner: Any, features: Features, response: Floats, weight: Floats | None, seed: int
    ) -> _UserTerm:
        from sklearn.base import clone, is_classifier
        from sklearn.utils.validation import has_fit_parameter

        if not all(hasattr(learner, method) for method in ("fit", "predict", "get_params")) or isinstance(
            learner, type
        ):
            raise InputError(f"learner must be a scikit-learn regressor, such as Ridge(), not {learner!r}.")
        if is_classifier(learner):
            raise InputError(
                f"learner predicts a mean, so it must be a regressor; {learner!r} is a classifier."
            )
        estimator = clone(learner)
        settings = estimator.get_params()
        estimator.set_params(
            **{key: seed for key in settings if key.endswith("random_state") and settings[key] is None}
        )
        weighted = weight is not None and has_fit_parameter(estimator, "sample_weight")
        estimator.fit(cls.matrix(features), response, **({"sample_weight": weight} if weighted else {}))
        return cls(estimator, Link.fit(response, linear=True))

    def margin(self, features: Features) -> Floats:
        prediction = np.ravel(self.estimator.predict(self.matrix(features)))
        if not np.isfinite(prediction).all():
            raise InputError(f"The learner {self.estimator!r} predicted a missing or infinite value.")
        return self.link.to_unit(prediction)


def fit_regression(
    features: Features,
    response: Floats,
    rows: Ints | None = None,
    *,
    weight: Floats | None = None,
    groups: Ints | None = None,
    learner: Any = None,
    seed: int = 0,
    linear: bool = False,
    trees: bool = True,
    probe: bool = False,
) -> Regression:
    """Learn the mean of `response` from the given rows, or from all.

    With `linear`, the margin is on the response's own scale, as it is for a user's `learner`. With
    `probe`, a response that bends gets more trees than predict best, for the interval's allowance.
    """
    every_row = features
    if rows is not None:
        rows = np.sort(rows)
        features, response = features.take(rows), response[rows]
        weight, groups = (None if part is None else part[rows] for part in (weight, groups))  # type: ignore[assignment]
    response = np.asarray(response, float)
    if response.min() == response.max():
        return Regression(Link.fit(response))
    if learner is not None and len(features.dense):
        term = _UserTerm.fit(learner, features, response, weight, seed)
        return Regression(term.link, (term,))

    link = Link.fit(response, linear=linear)
    weight = np.ones(len(response)) if weight is None or not weight.any() else weight / weight.mean()
    scaled = Response(link.to_unit(response), weight.astype(np.float32), link, groups).clustered(
        features.dense
    )
    if not trees or len(response) < _FEWEST_ROWS_FOR_TREES or not len(features.dense):
        linear_model, cell_effects, *_ = _fit_smooth(features, scaled)
        return Regression(link, (linear_model, *cell_effects))
    validation = assign_folds(len(response), 5, groups, seed) == 0
    return Regression(link, _fit_stages(features, scaled, Boosting(every_row, rows, validation), probe))


def _fit_stages(features: Features, response: Response, boosting: Boosting, probe: bool) -> tuple[Term, ...]:
    linear_model, cell_effects, margin, response = _fit_smooth(features, response)
    terms: list[Term] = [linear_model, *cell_effects]
    if not boosting.can_split:
        return tuple(terms)
    if not (linear_model.bends or linear_model.may_have_deeper_corners):
        return (*terms, boosting.on_top(response, margin))
    # Where the truth is a few sharp regions, trees do better with no smooth fit to undo.
    spent = _FREEDOM_A_COEFFICIENT * len(linear_model.coefficients)
    if regions := boosting.regions(response, rival=margin, rival_freedom=spent):
        linear_model, cell_effects, margin, response = _fit_smooth(features, response, regions[1])
        return regions[0], linear_model, *cell_effects, boosting.on_top(response, margin)
    # With many rows, what a surface cannot follow outweighs its noise. Trees that overfit show it.
    forced = (probe and linear_model.bends) * int(
        np.clip((len(features) ** 0.5 - 20) / 14, 0, _MOST_FORCED_ROUNDS)
    )
    if slant := Slant.of(linear_model, features, response.link):
        trees = Boosting(slant.add_to(features), None, boosting.training == 0).on_top(
            response, margin, forced
        )
        return (*terms, SlantedTrees(trees.booster, trees.rounds, slant))
    return (*terms, boosting.on_top(response, margin, forced))


def _fit_smooth(
    features: Features, response: Response, offset: Floats | None = None
) -> tuple[LinearModel, list[CellEffect], Floats, Response]:
    linear_model, margin, response = fit_linear(features, response, offset)
    cell_effects, margin = fit_cell_effects(features, response, margin)
    return linear_model, cell_effects, margin, response


def cross_predict(
    features: Features,
    response: Floats,
    fold: Ints,
    *,
    train_on: Bools | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Floats:
    """Predict each row from the other folds' rows among `train_on`. Options go to `fit_regression`."""
    usable = np.ones(len(fold), bool) if train_on is None else train_on
    held_out = [fold == number for number in np.unique(fold)]
    calls = [
        (features, response, np.flatnonzero(usable & ~held), np.flatnonzero(held), options)
        for held in held_out
    ]
    prediction = np.empty(len(fold))
    for held, part in zip(
        held_out, Workers(n_jobs).run(_fit_and_predict, calls, "Learning", len(calls)), strict=True
    ):
        prediction[held] = part
    return prediction


def _fit_and_predict(
    features: Features, response: Floats, train: Ints, test: Ints, options: dict[str, Any]
) -> Floats:
    return fit_regression(features, response, train, **options).predict(features.take(test))
