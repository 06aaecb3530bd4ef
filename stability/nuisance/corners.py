"""A pair of steps and their product. Trees cannot start on one whose steps do nothing alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stability.arrays import Floats
from stability.nuisance.features import Features

_REACH = 3.0
_COST_OF_TWO_CUTS = 8.0


@dataclass(frozen=True)
class Corner:
    axes: tuple[int, int]
    cuts: tuple[float, float]

    def lines(self, features: Features) -> Floats:
        first, second = (features.dense[axis] >= cut for axis, cut in zip(self.axes, self.cuts, strict=True))
        return 2 * np.array([first & second, first & ~second, ~first & second, ~first & ~second], np.float32)


def best_corner(
    features: Features, axes: tuple[int, int], residual: Floats, curvature: Floats, scale: float
) -> Corner | None:
    """Return the quadrants that best explain the residuals, if they beat a smooth interaction."""
    bins = int(np.clip(2 * len(features) ** 0.5, 16, 400))
    width = 2 * _REACH / bins
    first, second = (
        ((features.dense[axis] + _REACH) / width).clip(0, bins - 1).astype(np.intp) for axis in axes
    )
    cell = first * bins + second
    total, weight = (
        np.bincount(cell, part, bins**2).astype(float, copy=False).reshape(bins, bins)
        for part in (residual, curvature)
    )
    gain, prior = np.zeros((bins, bins), np.float32), np.float32(5 * curvature.mean())
    for own_total, own_weight in zip(_quadrants(total), _quadrants(weight), strict=True):
        gain += np.square(own_total) / (np.maximum(own_weight, 0) + prior)
    at = np.unravel_index(gain.argmax(), gain.shape)

    x, y = features.dense[list(axes)]
    smooth = np.array([np.ones_like(x), x, y, x * y])
    score = smooth @ residual
    smooth_gain = score @ np.linalg.lstsq((smooth * curvature) @ smooth.T, score, rcond=None)[0]
    if gain[at] < smooth_gain + _COST_OF_TWO_CUTS * scale:
        return None
    return Corner(axes, (float((at[0] + 1) * width - _REACH), float((at[1] + 1) * width - _REACH)))


def _quadrants(cells: Floats) -> list[Floats]:
    """Return the four sums around every point of a grid."""
    corner = cells.cumsum(axis=0).cumsum(axis=1).astype(np.float32)
    rows, columns = corner[:, -1:], corner[-1:]
    return [corner, rows - corner, columns - corner, corner[-1, -1] - rows - columns + corner]
