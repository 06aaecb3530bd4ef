"""A direction that no column lines up with, such as across a linear classifier's boundary."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from stability.arrays import Floats, Ints
from stability.nuisance.boosting import Trees
from stability.nuisance.derived import Surface
from stability.nuisance.features import Features
from stability.nuisance.linear import LinearModel
from stability.nuisance.link import Link

_ROWS = 500
_STEP = 0.2
_LEAST_SHARE_OF_SLOPES = 0.55
_LEAST_SECOND_WEIGHT = 0.3


@dataclass(frozen=True)
class Slant:
    axes: Ints
    weights: Floats

    @classmethod
    def of(cls, model: LinearModel, features: Features, link: Link) -> Slant | None:
        """Return the direction in which a model's surface mostly slopes, if it has an oblique one."""
        if not model.terms or not isinstance(surface := model.terms[-1], Surface):
            return None
        axes = surface.axes[features.is_continuous[surface.axes]]
        few = features.take(slice(None, None, len(features) // _ROWS + 1))
        margin, steps = model.margin(few), _STEP * np.eye(len(few.dense), dtype=np.float32)[axes, :, None]
        slopes = np.array([model.margin(replace(few, dense=few.dense + step)) - margin for step in steps])
        shares, directions = np.linalg.eigh((slopes * link.slope(link.mean(margin))) @ slopes.T)
        is_oblique = np.sort(np.abs(directions[:, -1]))[-2] >= _LEAST_SECOND_WEIGHT
        if not is_oblique or shares[-1] <= _LEAST_SHARE_OF_SLOPES * shares.sum():
            return None
        return cls(axes, directions[:, -1])

    def add_to(self, features: Features) -> Features:
        along = (self.weights[:, None] * features.dense[self.axes]).sum(axis=0, keepdims=True)
        return features + Features.continuous(along)


@dataclass(frozen=True)
class SlantedTrees(Trees):
    slant: Slant

    def margin(self, features: Features) -> Floats:
        return super().margin(self.slant.add_to(features))
