"""The boosting loop: LightGBM grows each tree on rows weighted towards the worst case so far."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from stability.arrays import Bools, Floats
from stability.dro.checks import masses_of
from stability.dro.design import Design
from stability.dro.estimator import TrainingRows
from stability.dro.heap import keep_temporaries
from stability.dro.margin_losses import LogLoss, MarginLoss, SquaredError
from stability.dro.minimise import minimise
from stability.dro.objective import Objective
from stability.dro.smoothing import exact_risk, tilt_of
from stability.errors import InputError, SolverError
from stability.nuisance.boosting import import_lightgbm
from stability.sets import UncertaintySet

_SMALLEST_GAIN = 1e-4  # as a share of the risk, for each unit of learning rate spent


class ReweightedTrees:
    """Trees on one set of rows, which are binned once for every fit to them or to a part of them."""

    def __init__(
        self,
        rows: TrainingRows,
        within: UncertaintySet,
        parameters: dict[str, Any],
        categories: list[int],
        damping: float,
    ) -> None:
        self.rows, self.within, self.damping = rows, within, damping
        self.parameters: dict[str, Any] = parameters | {
            "objective": "none",
            "num_class": rows.targets.shape[1],
            "feature_pre_filter": False,
            "deterministic": True,
            "force_col_wise": True,
        }
        self.dataset = import_lightgbm().Dataset(
            rows.features, categorical_feature=categories, params=self.parameters
        )
        keep_temporaries(rows.targets.nbytes)
        self.start = self._constant(rows)

    def grow(self, leaves: int, rounds: int) -> tuple[Any, Floats]:
        """Return a booster that adds to `start`, and the training risk after each round."""
        booster = self._booster(self.dataset, leaves)
        risks = list(islice(self._rounds(booster, self.rows.targets, self.rows.weight), rounds + 1))
        if booster.current_iteration() > rounds:  # One round too many gave the last risk.
            booster.rollback_one_iter()
        booster.free_dataset()
        return booster, np.array(risks)

    def validate(self, held: Bools, leaves: int, rounds: int, patience: int) -> Floats:
        """Return the worst-case risk of the held rows after 0, 1, 2, ... rounds on the others."""
        targets, weight = self.rows.targets, self.rows.weight
        training, validation = (self.dataset.subset(np.flatnonzero(part).tolist()) for part in (~held, held))
        booster = self._booster(training, leaves).add_valid(validation, "held out")
        loss, masses = self._loss(targets[held]), masses_of(weight[held], held.sum())

        def risk(trees: Floats, _: object) -> tuple[str, float, bool]:
            losses = loss.values(trees.reshape(loss.targets.shape) + self.start)
            return "risk", exact_risk(losses, masses, self.within), False

        risks = [risk(np.zeros(loss.targets.shape), None)[1]]
        clear_fall = 1 - _SMALLEST_GAIN * self.parameters["learning_rate"] * patience
        for done, _ in enumerate(islice(self._rounds(booster, targets[~held], weight[~held]), rounds)):
            has_levelled = done >= patience and min(risks[-patience:]) >= clear_fall * min(risks[:-patience])
            if booster.current_iteration() <= done or has_levelled:
                break
            risks.append(booster.eval_valid(risk)[-1][2])
        return np.array(risks)

    def _loss(self, targets: Floats) -> MarginLoss:
        return SquaredError(targets) if self.rows.classes is None else LogLoss(targets)

    def _constant(self, rows: TrainingRows) -> Floats:
        """Return the constant prediction with the lowest worst case."""
        masses = masses_of(rows.weight, len(rows.weight))
        means = masses @ rows.targets
        if rows.classes is None:
            targets, offset = rows.targets - means, means
        elif self.within.size == 0:
            return np.log(means / (1 - means)) if len(means) == 1 else np.log(np.maximum(means, 1e-15))
        else:  # One row can stand for each class.
            offset = np.zeros_like(means)
            targets = np.eye(len(means)) if len(means) > 1 else np.array([[0.0], [1.0]])
            masses = means if len(means) > 1 else np.append(1 - means, means)
        design = Design.of(np.zeros((len(masses), 1)), masses, 0.0, fit_intercept=True)
        objective = Objective(design, self._loss(targets), masses, self.within, 0.0)
        return minimise(objective, 1e-5, 200).parameters[-1] + offset

    def _booster(self, dataset: Any, leaves: int) -> Any:
        lightgbm = import_lightgbm()
        try:
            return lightgbm.Booster({"num_leaves": leaves} | self.parameters, dataset)
        except lightgbm.basic.LightGBMError as error:
            raise InputError(f"LightGBM refused its settings: {error}") from error

    def _rounds(self, booster: Any, targets: Floats, weight: Floats) -> Iterator[float]:
        """Add a round of trees at each step, and yield the training risk from just before it."""
        loss, masses, outputs = self._loss(targets), masses_of(weight, len(weight)), targets.shape[1]
        # LightGBM's own objectives: half the squared error, and a longer Hessian for several classes.
        scale = weight[:, None] * (0.5 if self.rows.classes is None else 1)
        stretch = outputs / (outputs - 1) if outputs > 1 else 1
        weights, risk = np.ones((len(masses), 1)), 0.0

        def derivatives(trees: Floats, _: object) -> tuple[Floats, Floats]:
            nonlocal weights, risk
            expansion = loss.expand(trees.reshape(targets.shape) + self.start)
            if not np.isfinite(expansion.values).all():
                raise SolverError("Boosting diverged. Use a lower learning_rate.")
            worst = tilt_of(expansion.values, masses, self.within).weights[0]
            risk = float((masses * worst) @ expansion.values)
            worst *= 1 - self.damping
            weights *= self.damping
            weights += worst[:, None]
            curvatures = expansion.curvatures
            if expansion.coupling is not None:
                curvatures = stretch * (curvatures - expansion.coupling**2)
            # Rows that have left the worst case come back if a step neglects them, so they still brake it.
            gradients, hessians = weights * expansion.slopes, np.maximum(weights, 1) * curvatures
            gradients *= scale
            hessians *= scale
            return (gradients, hessians) if outputs > 1 else (gradients[:, 0], hessians[:, 0])

        if not any(self.dataset.feature_num_bin(column) > 1 for column in range(self.dataset.num_feature())):
            derivatives(np.zeros(targets.shape), None)  # LightGBM fails if no column varies.
            yield risk
            return
        while True:
            booster.update(fobj=derivatives)
            yield risk
