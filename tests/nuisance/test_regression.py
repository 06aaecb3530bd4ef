import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as h
from scipy.special import expit

from stability.inputs.frames import Frame
from stability.nuisance.cells import Cells
from stability.nuisance.encoder import Encoder
from stability.nuisance.folds import assign_folds
from stability.nuisance.law.empirical import Empirical
from stability.nuisance.regression import cross_predict, fit_regression

N = 8000


def encode(frame):
    table = Frame(frame).table()
    return Encoder.fit(table).encode(table)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    codes = {"ward": rng.integers(0, 6, N), "shift": rng.integers(0, 5, N), "clinic": rng.integers(0, 80, N)}
    return pd.DataFrame(rng.normal(size=(N, 4)), columns=list("abcd")).assign(**codes)


MEANS = {
    "linear": lambda x: expit(x.a - 0.5 * x.b - 1),
    "product": lambda x: expit(x.a * x.b),
    "curve": lambda x: expit(2 * np.sin(2.5 * x.c)),
    "corner": lambda x: 0.05 + 0.7 * ((x.a > 0.5) & (x.d < -0.3)),
    "exclusive or": lambda x: 0.15 + 0.5 * ((x.a > 0.1) ^ (x.c > 0)),
    "pair of categories": lambda x: 0.2 + 0.5 * ((x.ward + 2 * x["shift"]) % 3 == 0),
    "oblique fold": lambda x: expit(1.5 - 2.5 * abs(x.a - x.b + x.c)),
    "codes without order": lambda x: 0.15 + 0.6 * (x.clinic * 7 % 5 < 2),
}


@pytest.mark.parametrize("shape", MEANS)
def test_the_learner_finds_each_kind_of_signal(frame, shape):
    mean = MEANS[shape](frame).to_numpy()
    outcome = np.random.default_rng(1).random(N) < mean
    prediction = cross_predict(encode(frame), outcome, assign_folds(N, 3, None, 0))
    assert np.mean((prediction - mean) ** 2) < 0.1 * mean.var()


def test_slopes_that_differ_a_little_at_every_level_are_found_together(frame):
    rng = np.random.default_rng(3)
    site, slope = rng.integers(0, 24, N), rng.permutation(np.linspace(-0.2, 0.2, 24))
    mean, features = slope[site] * frame.b.to_numpy(), encode(frame[["a", "b"]].assign(site=site))
    prediction = fit_regression(features, mean + rng.normal(size=N)).predict(features)
    assert np.mean((prediction - mean) ** 2) < 0.4 * mean.var()


def test_noise_is_shrunk_but_never_to_a_constant(frame):
    features, noise = encode(frame), np.random.default_rng(2).normal(size=N)
    assert 0 < fit_regression(features, noise).predict(features).std() < 0.12


@given(h.integers(0, 1000), h.integers(2, 6))
def test_folds_keep_groups_whole_and_none_is_empty(seed, folds):
    groups = 3 * np.random.default_rng(seed).permutation(np.arange(60) % 12)
    fold = assign_folds(60, folds, groups, seed)
    assert len(set(zip(groups, fold, strict=True))) == 12
    assert set(fold) == set(range(folds))


@given(h.integers(0, 1000), h.integers(1, 70))
def test_cells_number_the_distinct_rows(seed, columns):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 3, (15, columns))[rng.integers(0, 15, 100)]
    features = encode(rows)
    cell, expected = Cells.fit(features).of(features), np.unique(rows, axis=0, return_inverse=True)[1].ravel()
    assert ((cell[:, None] == cell) == (expected[:, None] == expected)).all()


@given(h.integers(0, 1000))
def test_ranks_and_quantiles_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    values, stratum, weight = rng.integers(-4, 5, 90).astype(float), np.arange(90) % 3, rng.random(90)
    empirical, asked = Empirical(values, stratum, weight), np.array([-100, -1, 0.5, 2, 100.0])
    for number in range(3):
        own, mass = values[stratum == number], weight[stratum == number] / weight[stratum == number].sum()
        below, tied = empirical.rank(asked, np.full(5, number))
        np.testing.assert_allclose(below, (own < asked[:, None]) @ mass, atol=1e-9)
        np.testing.assert_allclose(tied, (own == asked[:, None]) @ mass, atol=1e-9)
        quantile = empirical.quantiles(np.array([0.7]))[number, 0]
        assert (own < quantile) @ mass <= 0.7 < (own <= quantile) @ mass
