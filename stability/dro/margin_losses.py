"""Training losses as functions of a model's raw outputs, which have shape (rows, outputs)."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from stability.arrays import Floats
from stability.dro.smoothing import rounded_hinge


@dataclass(frozen=True)
class Expansion:
    """Each row's loss with its derivatives. Its Hessian is diag(curvatures) − coupling·couplingᵀ."""

    values: Floats
    slopes: Floats
    curvatures: Floats
    coupling: Floats | None = None
    tangents: Floats | None = None
    """If the loss was rounded: the value of a tangent with these slopes that stays below the true loss."""


@dataclass(frozen=True)
class MarginLoss(ABC):
    targets: Floats
    """Numbers, or 0/1 for each class. Two classes have one column."""

    @abstractmethod
    def expand(self, margins: Floats, width: float = 0.0) -> Expansion:
        """Return the loss and its derivatives, with any corner rounded over `width`."""

    def values(self, margins: Floats) -> Floats:
        return self.expand(margins).values


class SquaredError(MarginLoss):
    def expand(self, margins: Floats, width: float = 0.0) -> Expansion:
        errors = margins - self.targets
        values = np.einsum("ij,ij->i", errors, errors)
        errors *= 2
        return Expansion(values, errors, np.broadcast_to(2.0, errors.shape))


class LogLoss(MarginLoss):
    def expand(self, margins: Floats, width: float = 0.0) -> Expansion:
        if margins.shape[1] == 1:
            signs = 1 - 2 * self.targets
            wrong = signs * margins
            odds = np.exp(-np.abs(wrong))
            values, larger = np.maximum(wrong, 0) + np.log1p(odds), 1 / (1 + odds)
            slopes = signs * np.where(wrong > 0, larger, odds * larger)
            return Expansion(values[:, 0], slopes, odds * larger * larger)
        lowered = margins - margins.max(axis=1, keepdims=True)
        odds = np.exp(lowered)
        totals = odds.sum(axis=1)
        chances = odds / totals[:, None]
        values = np.log(totals) - (lowered * self.targets).sum(axis=1)
        return Expansion(values, chances - self.targets, chances, chances)


class Hinge(MarginLoss):
    """Each class against the rest, summed."""

    def values(self, margins: Floats) -> Floats:
        return np.maximum(1 + (1 - 2 * self.targets) * margins, 0).sum(axis=1)

    def expand(self, margins: Floats, width: float = 0.0) -> Expansion:
        signs = 1 - 2 * self.targets
        shortfalls = 1 + signs * margins
        rounded, slopes, curvatures = rounded_hinge(shortfalls, width)
        tangents = (slopes * shortfalls).sum(axis=1)
        return Expansion(rounded.sum(axis=1), signs * slopes, curvatures, tangents=tangents)


class SquaredHinge(MarginLoss):
    def expand(self, margins: Floats, width: float = 0.0) -> Expansion:
        signs = 1 - 2 * self.targets
        shortfalls = np.maximum(1 + signs * margins, 0)
        return Expansion((shortfalls**2).sum(axis=1), 2 * signs * shortfalls, 2.0 * (shortfalls > 0))


def class_probabilities(margins: Floats) -> Floats:
    """Return one column for each class from the outputs of a model trained on `LogLoss`."""
    return softmax(
        np.column_stack([np.zeros(len(margins)), margins]) if margins.ndim == 1 else margins, axis=1
    )
