"""Regions of several columns where the source has few rows or none, and the model is always wrong."""

import numpy as np
import pytest

import stability as st
from stability.nuisance.ratio import blocks, boxes, pockets

pytestmark = pytest.mark.filterwarnings("ignore::stability.StabilityWarning")


def cube(share):
    return lambda X: (np.abs(X[:, :3] - [0.6, 0.4, 0.7]) < share ** (1 / 3) / 2).all(axis=1)


def ball(X):
    return np.square(X[:, :3] - 0.45).sum(axis=1) < 0.23**2


def twins(X):
    return (np.abs(X[:, :2] - 0.3) < 0.08).all(axis=1) | (np.abs(X[:, 3:5] - 0.7) < 0.08).all(axis=1)


def sites(region, kept=0.0, seed=0):
    """Return X, y, the target's rows and the target's error rate for a model that predicts 0."""
    rng = np.random.default_rng(seed)
    X, X_target = rng.random((2, 5_000, 6))
    X = X[~region(X) | (rng.random(len(X)) < kept)]
    share = region(rng.random((200_000, 6))).mean()
    return X, region(X) | (rng.random(len(X)) < 0.1), X_target, share + 0.1 * (1 - share)


@pytest.mark.parametrize(
    ("region", "kept"), [(cube(0.03), 0), (cube(0.06), 0), (cube(0.06), 0.15), (ball, 0), (twins, 0)]
)
def test_the_interval_allows_for_a_pocket_and_little_more(never, region, kept):
    X, y, X_target, truth = sites(region, kept)
    risk = st.target_risk(never, X, y, X_target)
    assert risk.low < truth < risk.high < truth + 0.05


def test_an_empty_pocket_is_outside_and_a_thin_one_is_not():
    X, _, X_target, _ = sites(cube(0.03))
    outside, pocket = st.DensityRatio().fit(X, X_target).outside_, cube(0.03)(X_target)
    assert outside[pocket].mean() > 0.6
    assert pocket[outside].mean() > 0.8
    X, _, X_target, _ = sites(cube(0.06), kept=0.3)
    with pytest.warns(st.StabilityWarning, match="pocket in which the source has few rows"):
        assert not st.DensityRatio().fit(X, X_target).outside_.any()


def test_given_weights_can_fill_a_thin_pocket_but_no_empty_one(never):
    X, y, X_target, truth = sites(cube(0.06), kept=0.2)
    filled = st.target_risk(never, X, y, X_target, weights=np.where(cube(0.06)(X), 5, 1) * len(X) / 5_000)
    assert (filled.unknown, filled.warnings) == (0, ())
    X, y, X_target, truth = sites(ball)
    empty = st.target_risk(never, X, y, X_target, weights=np.full(len(X), len(X) / 5_000))
    assert empty.unknown > ball(X_target).mean()
    assert empty.high > truth


def test_a_population_in_a_pocket_raises_the_upper_limit(never):
    X, y, X_target, truth = sites(cube(0.03))
    shift = st.Shift(mutable=[5], immutable=[0, 1, 2, 3, 4])
    assert st.evaluate(never, X, y, shift, within=st.Subsample(0.0), population=X_target).high[0] > truth


def test_chance_and_smooth_shifts_make_no_pocket():
    for seed in range(6):
        X, X_target = np.random.default_rng(seed).normal(size=(2, 3_000, 5))
        assert not st.DensityRatio().fit(X, X_target * (1 - 0.1 * (seed % 3)))._ratio.pockets


@pytest.mark.parametrize("declared", ["groups_target", "sample_weight_target"])
def test_one_heavy_unit_is_no_pocket(declared):
    X, X_target = np.random.default_rng(0).random((2, 2_000, 4))
    first = np.arange(2_000) < 150
    X_target[first] = 0.5 + X_target[first] / 100
    assert st.DensityRatio().fit(X, X_target)._ratio.pockets
    units = {
        "groups_target": np.where(first, 0, np.arange(2_000)),
        "sample_weight_target": np.where(first, np.eye(1, 2_000)[0] * 150, 1),
    }
    assert not st.DensityRatio().fit(X, X_target, **{declared: units[declared]})._ratio.pockets


def test_a_search_of_some_rows_marks_all_and_ignores_n_jobs(never, monkeypatch):
    monkeypatch.setattr(pockets, "_MOST_ROWS", 3_000)
    monkeypatch.setattr(blocks, "_ROWS_A_BLOCK", 1_000)
    monkeypatch.setattr(boxes, "_MANY_ROWS", 1_000)
    X, y, X_target, truth = sites(cube(0.06), kept=0.15)
    one, two = (st.target_risk(never, X, y, X_target, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert one == two
    assert one.high > truth


def test_the_top_of_a_smooth_rise_that_the_classifier_underrates_is_no_pocket():
    X, X_target = np.random.default_rng(8).normal(size=(2, 1_500, 5))
    assert not st.DensityRatio(folds=2).fit(X, 0.8 * X_target)._ratio.pockets


def test_a_narrow_hole_in_one_column_is_outside_but_rounding_makes_none():
    X, X_target = np.random.default_rng(0).random((2, 5_000, 1))
    with pytest.warns(st.StabilityWarning, match="hole inside the source's range"):
        ratio = st.DensityRatio(folds=3).fit(X[np.abs(X[:, 0] - 0.5) > 0.02], X_target)
    assert ratio.outside_[np.abs(X_target[:, 0] - 0.5) < 0.02].all()
    assert ratio.outside_.mean() < 0.05
    assert not st.DensityRatio(folds=3).fit(X.round(2), X_target).outside_.any()
