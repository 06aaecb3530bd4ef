"""Products and curves of features, and the score tests that pick which a linear model should get."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from stability.arrays import Floats, Ints
from stability.nuisance.corners import Corner
from stability.nuisance.features import Features, cached_pieces

_PRODUCTS_A_ROUND = 10
_CURVES_A_ROUND = 4
_SLOPES_A_ROUND = 2
_MANY_LEVELS = 5
_MOST_FACTORS = 48
_MOST_BUMP_FACTORS = 6
_KNOTS = np.linspace(-2.4, 2.4, 9, dtype=np.float32)[:, None]
_KNOT_WIDTH = 0.7
_TEST_BINS = 8
_MOST_CORNERS = 3
_MOST_AXES = 5
_SURFACE_RATE = 1.5
_CLEAR_Z = 4


@dataclass(frozen=True)
class Product:
    """Of two factors. A factor is a dense feature or, counting on past the last, a bump at one's centre."""

    axes: tuple[int, int]

    def lines(self, features: Features) -> Floats:
        return (_factor(features, self.axes[0]) * _factor(features, self.axes[1]))[None]


def _factor(features: Features, number: int) -> Floats:
    is_bump, feature = divmod(number, len(features.dense))
    line = features.dense[feature]
    # Scaled to about mean zero and variance one, for a standard normal feature.
    return (np.exp(-np.square(line)) - np.float32(0.577)) * np.float32(3) if is_bump else line


@dataclass(frozen=True)
class Slopes:
    """A continuous feature's own slope at each level of a category, whose indicators are `levels`."""

    axes: tuple[int]
    levels: tuple[int, ...]

    def lines(self, features: Features) -> Floats:
        return features.dense[list(self.levels)] * features.dense[self.axes[0]]  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Bumps:
    """A smooth basis for one feature."""

    axes: tuple[int]

    def lines(self, features: Features) -> Floats:
        return np.exp(np.square(features.dense[self.axes[0]] - _KNOTS) * np.float32(-1 / _KNOT_WIDTH**2))


@dataclass(frozen=True, eq=False)
class Surface:
    """A smooth basis over several features at once, for structure that no axis lines up with."""

    axes: Ints
    centres: Floats

    @classmethod
    def over(cls, features: Features, strength: Floats, terms: list[Derived]) -> Surface | None:
        """Return a basis over the features that matter most, if some clearly act together or bend.

        `strength` is the |z| of each dense feature, and then of each line of the terms.
        """
        width = len(features.dense)
        matters, start, bends = strength[:width].copy(), width, False
        for term in terms:
            stop = start + len(term.lines(features.take(slice(1))))
            own = np.array(term.axes) % width
            size = np.linalg.norm(strength[start:stop])
            matters[own] = np.hypot(matters[own], size)
            bends |= bool(size > _CLEAR_Z and features.is_continuous[own].any()) and not isinstance(
                term, Corner
            )
            start = stop
        axes = np.argsort(-matters, kind="stable")[:_MOST_AXES]
        axes = axes[matters[axes] > 3]
        if not bends or features.is_continuous[axes].sum() < 2:
            return None
        count = min(int(len(features) ** 0.5 * 1.5), 25 * len(axes), len(features))
        rows = np.random.default_rng(0).choice(len(features), count, replace=False)
        return cls(axes, 1.15 * features.dense[np.ix_(axes, rows)])

    def lines(self, features: Features) -> Floats:
        points, rate = features.dense[self.axes], np.float32(_SURFACE_RATE / len(self.axes))
        # −rate·|point − centre|², expanded so that it is one matrix product.
        left = (
            rate
            * np.vstack(
                [2 * self.centres, -np.square(self.centres).sum(axis=0), -np.ones_like(self.centres[0])]
            ).T
        )
        exponent = left @ np.vstack([points, np.ones_like(points[0]), np.square(points).sum(axis=0)])
        return np.exp(exponent.clip(-30, 0, out=exponent), out=exponent)  # type: ignore[no-any-return]


Derived = Product | Slopes | Bumps | Corner | Surface


def promising_products(
    features: Features, residual: Floats, noise: Floats, strength: Floats, taken: list[Derived]
) -> list[Derived]:
    """Return the products that explain the residuals beyond chance. `strength` is each feature's |z|."""
    width = len(strength)
    curved = [term.axes[0] for term in taken if isinstance(term, Bumps)]
    strength = strength.copy()
    strength[curved] = np.inf
    strongest = np.argsort(-strength, kind="stable")[:_MOST_FACTORS]
    bumps = strongest[features.is_continuous[strongest]][:_MOST_BUMP_FACTORS]
    factors = np.sort(np.concatenate([strongest, width + bumps]))
    if not len(factors):
        return []
    z = _product_scores(features, factors, residual, noise)
    if slopes := [term for term in _promising_slopes(features, factors, z) if term not in taken]:
        return slopes[:_SLOPES_A_ROUND]

    # Effects that matter alone are likelier to matter together, so they face a lower bar.
    active = (strength[factors % width] > 2.5) & ((factors < width) | np.isin(factors - width, curved))
    rivals = np.where(active[:, None] & active, active.sum() ** 2 / 2, len(factors) ** 2 / 2)
    z = np.triu(z - np.sqrt(2 * np.log(rivals + 2)) - np.where(active[:, None] | active, 0.3, 0.8))
    # Curves, and not products, bend a single feature further than its square does.
    z[(factors[:, None] % width == factors % width) & (factors >= width)] = 0
    first, second = np.nonzero(z > 0)
    best_first = np.argsort(-z[first, second], kind="stable")
    products = map(
        Product, zip(factors[first[best_first]].tolist(), factors[second[best_first]].tolist(), strict=True)
    )
    new: list[Derived] = [product for product in products if product not in taken]
    return new[:_PRODUCTS_A_ROUND]


def _product_scores(features: Features, factors: Ints, residual: Floats, noise: Floats) -> Floats:
    """Return the |z| of each pair's score test, from pieces that stay in the processor's cache."""
    score, variance = np.zeros((2, len(factors), len(factors)))
    squares, root = np.zeros(len(factors)), np.sqrt(noise)
    for piece in cached_pieces(len(features), len(factors)):
        some = features.take(piece)
        dense = np.array([_factor(some, number) for number in factors.tolist()])
        score += (dense * residual[piece]) @ dense.T
        dense *= dense
        dense *= root[piece]
        variance += dense @ dense.T
        squares += dense @ root[piece]
    variance[np.diag_indices_from(variance)] -= np.square(squares) / (noise.sum() + 1e-30)
    return np.abs(score) / np.sqrt(np.maximum(variance, 1e-4 * noise.sum() + 1e-30))  # type: ignore[no-any-return]


def _promising_slopes(features: Features, factors: Ints, z: Floats) -> list[Derived]:
    """Return slopes that differ among many levels, though no one level may stand out."""
    plain = factors[factors < len(features.dense)]
    family, continuous = features.family[plain], np.flatnonzero(features.is_continuous[plain])
    categories, chances = np.flatnonzero(np.bincount(family[features.is_level[plain]]) >= _MANY_LEVELS), {}
    for category in categories:
        levels = tuple(np.flatnonzero(features.family == category).tolist())
        squares = np.square(z[np.ix_(np.flatnonzero(family == category), continuous)])
        for axis, chance in zip(
            plain[continuous].tolist(), chdtrc(len(squares), squares.sum(axis=0)), strict=True
        ):
            chances[Slopes((axis,), levels)] = chance
    return [term for term in sorted(chances, key=chances.__getitem__) if chances[term] < 0.01 / len(chances)]


def continuous_pairs(features: Features, products: list[Derived]) -> list[tuple[int, int]]:
    """Return the first few pairs of continuous features that these products are of."""
    pairs = dict.fromkeys(
        tuple(sorted(axis % len(features.dense) for axis in term.axes))
        for term in products
        if isinstance(term, Product)
    )
    return [(a, b) for a, b in pairs if a != b and features.is_continuous[[a, b]].all()][:_MOST_CORNERS]


def promising_curves(
    features: Features, residual: Floats, noise: Floats, taken: list[Derived]
) -> list[Derived]:
    """Return a basis for each feature along which the residuals differ between bins beyond chance."""
    candidates = np.flatnonzero(features.is_continuous).tolist()
    chances = {}
    residual, noise = residual.astype(float), noise.astype(float)
    for feature in candidates:
        if Bumps((feature,)) not in taken:
            bins = (features.dense[feature] * 1.7 + _TEST_BINS / 2).clip(0, _TEST_BINS - 1).astype(np.intp)
            statistic = (np.square(np.bincount(bins, residual)) / (np.bincount(bins, noise) + 1e-30)).sum()
            chances[feature] = chdtrc(_TEST_BINS - 2, statistic)
    likeliest = sorted(chances, key=chances.__getitem__)[:_CURVES_A_ROUND]
    return [Bumps((feature,)) for feature in likeliest if chances[feature] < 0.05 / len(candidates)]
