import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

import stability as st
from stability.inputs.domains import two_domains
from stability.nuisance.encoder import Encoder
from stability.nuisance.ratio import flexible
from stability.nuisance.ratio.cross_fit import split
from stability.nuisance.ratio.discriminant import cross_fit_discriminant
from stability.nuisance.ratio.samples import Learning, Samples
from stability.nuisance.ratio.score_edge import pocket_edge
from stability.nuisance.regression import fit_regression
from stability.parallel import Workers


def rmse(found, truth):
    return np.sqrt(np.mean((found - truth) ** 2))


def test_a_mean_shift_is_learned_closely():
    errors, step = [], np.full(10, 10**-0.5)
    for seed in range(7):
        X, noise = np.random.default_rng(seed).normal(size=(2, 5_000, 10))
        errors.append(rmse(st.DensityRatio().fit(X, noise + step).weights_, np.exp(X @ step - 0.5)))
    assert np.median(errors) < 0.15


def test_a_shift_that_moves_no_mean_is_learned():
    X, noise = np.random.default_rng(0).normal(size=(2, 4_000, 5))
    truth = 2 * np.exp(-1.5 * X[:, 0] ** 2)
    ratio = st.DensityRatio().fit(X, noise * [0.5, 1, 1, 1, 1])
    assert rmse(ratio.weights_, truth) < rmse(1, truth) / 4
    assert rmse(ratio.predict(X), truth) < rmse(1, truth) / 4


@pytest.mark.parametrize("n_target", [400, 20_000])
def test_unequal_samples_keep_the_scale(patients, n_target):
    (X, _), (X_target, _) = patients(3_000), patients(n_target, age=0.7, seed=1)
    ratio = st.DensityRatio().fit(X, X_target)
    assert ratio.weights_.mean() == pytest.approx(1, abs=0.08)
    checks = ratio.diagnostics_
    assert checks.effective_sample_size == pytest.approx(3_000 * np.exp(-0.49), rel=0.2)
    assert checks.balance["age"] < 0.1 < 0.55 < checks.balance_before["age"]
    assert (checks.uncovered, checks.heavy_tail, ratio.warnings_) == (0, False, ())


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"ward": "new"}, "'ward' is 'new'"),
        ({"age": np.nan}, "'age' is missing"),
        ({"age": 9.0}, "'age' is above"),
        ({"age": -9.0}, "'age' is below"),
    ],
)
def test_what_the_source_lacks_is_measured_and_named(patients, change, told):
    (X, _), (X_target, _) = patients(2_000), patients(2_000, seed=1)
    X_target.loc[:199, list(change)] = list(change.values())
    with pytest.warns(st.StabilityWarning, match=told):
        ratio = st.DensityRatio().fit(X, X_target)
    assert ratio.outside_[:200].all()
    assert ratio.diagnostics_.uncovered == pytest.approx(0.1, abs=0.005)
    assert ratio.weights_.mean() == pytest.approx(0.9, abs=0.02)
    assert ratio.predict(X_target[:1]) == len(X)


def test_a_rare_level_is_not_quoted(patients):
    (X, _), (X_target, _) = patients(500), patients(500, seed=1)
    X_target.loc[0, "ward"] = "secret"
    with pytest.warns(st.StabilityWarning, match="'ward' has a value"):
        assert "secret" not in st.DensityRatio().fit(X, X_target).warnings_[0]


def test_a_missing_combination_of_known_values_is_found():
    cells = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    with pytest.warns(st.StabilityWarning, match="combine"):
        ratio = st.DensityRatio().fit(np.tile(cells[:3], (400, 1)), np.tile(cells, (300, 1)))
    assert ratio.outside_.tolist() == [False, False, False, True] * 300


def test_a_new_code_between_known_ones_is_found():
    with pytest.warns(st.StabilityWarning, match="is '2'"):
        assert st.DensityRatio().fit([1, 3] * 200, [1, 2, 3, 3] * 100).diagnostics_.uncovered == 0.25


def test_frames_column_orders_and_workers_give_the_same_numbers(patients):
    (X, _), (X_target, _) = patients(600), patients(500, age=0.5, seed=1)
    ratio = st.DensityRatio().fit(X, X_target)
    other = st.DensityRatio(n_jobs=2).fit(pl.from_pandas(X), X_target[["lab", "age", "ward"]])
    np.testing.assert_array_equal(ratio.weights_, other.weights_)
    np.testing.assert_array_equal(
        ratio.predict(X), pickle.loads(pickle.dumps(other)).predict(X.iloc[:, ::-1])
    )


def test_an_overconfident_classifier_is_calibrated():
    X, X_target = np.random.default_rng(0).normal(size=(2, 600, 3))
    forest = RandomForestClassifier(5)
    assert rmse(st.DensityRatio(forest, folds=3).fit(X, X_target).weights_, 1) < 0.15
    with pytest.raises(st.InputError, match="predict_proba"):
        st.DensityRatio(SVC()).fit(X, X_target)


def test_an_outlier_gets_no_weight_that_counts_do_not_bear_out():
    X, noise = np.random.default_rng(0).normal(size=(2, 1_000, 6))
    X[0] = 4
    weights = st.DensityRatio().fit(X, noise + 0.4).weights_
    assert weights[0] < 100  # the odds there are in the thousands
    assert weights.mean() == pytest.approx(1, abs=0.1)


def test_sample_weights_define_both_populations():
    X = pd.DataFrame({"x": [0, 1] * 1_000})
    ratio = st.DensityRatio().fit(
        X.assign(w=np.where(X.x, 1, 4)), X.assign(w=np.where(X.x, 4, 1)), sample_weight="w"
    )
    assert ratio.predict(X[:2]) == pytest.approx([0.25, 4], rel=0.05)


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda X: X.drop(columns="ward"), "no column 'ward'"),
        (lambda X: X.assign(extra=1), "'extra'"),
        (lambda X: X[:0], "no rows"),
        (lambda X: X[:2], "at least 5"),
        (lambda X: X.assign(ward=1.5), "same type"),
        (lambda X: np.zeros((50, 2)), "3 columns"),
    ],
)
def test_a_target_that_does_not_match_is_refused(patients, spoil, told):
    X, _ = patients(100)
    with pytest.raises(st.InputError, match=told):
        st.DensityRatio().fit(X, spoil(X))


@pytest.mark.filterwarnings("ignore::stability.StabilityWarning")
@settings(max_examples=20)
@given(*[some.lists(some.sampled_from([0, 1, 2.5, -1e9, np.nan]), min_size=5, max_size=40)] * 2)
def test_any_small_samples_give_usable_weights(source, target):
    ratio = st.DensityRatio(folds=3).fit(source, target)
    assert ((ratio.weights_ >= 0) & (ratio.weights_ <= len(source) + 1e-9)).all()
    assert 0 <= ratio.diagnostics_.uncovered <= 1


@pytest.fixture
def fits(monkeypatch):
    """Record whether each fit of the default learner may grow trees."""
    seen = []

    def recording(*arguments, trees, **options):
        seen.append(trees)
        return fit_regression(*arguments, trees=trees, **options)

    monkeypatch.setattr(flexible, "fit_regression", recording)
    return seen


def test_trees_that_do_not_help_are_dropped_after_a_trial(fits):
    X, noise = np.random.default_rng(0).normal(size=(2, 15_000, 3))
    weights = st.DensityRatio().fit(X, noise * [0.5, 1, 1]).weights_
    assert fits == [True] * 2 + [False] * 8
    assert rmse(weights, 2 * np.exp(-1.5 * X[:, 0] ** 2)) < 0.06


def test_trees_that_help_are_kept(fits):
    X, pool = np.split(np.random.default_rng(0).uniform(size=(90_000, 3)), [15_000])
    X_target = pool[(pool > 0.3).all(axis=1) | (np.arange(len(pool)) % 4 == 0)]
    truth = np.where((X > 0.3).all(axis=1), 1, 0.25) / (0.25 + 0.75 * 0.7**3)
    assert rmse(st.DensityRatio().fit(X, X_target).weights_, truth) < 0.15
    assert fits == [True] * 10


def test_many_rows_need_few_folds_and_give_the_same_numbers_on_any_workers(fits):
    X, noise = np.random.default_rng(0).normal(size=(2, 140_000, 1))
    one, two = (st.DensityRatio(n_jobs=n_jobs).fit(X, noise + 0.5) for n_jobs in (1, 2))
    assert len(fits) == 2 * 4
    assert rmse(one.weights_, np.exp(0.5 * X[:, 0] - 0.125)) < 0.015
    np.testing.assert_array_equal(one.weights_, two.weights_)
    assert one.diagnostics_ == two.diagnostics_


def test_a_row_has_no_part_in_its_own_linear_score():
    X, noise = np.random.default_rng(0).normal(size=(2, 300, 2))
    table = two_domains(X, noise + 0.5).table
    features, weight = Encoder.fit(table).encode(table), np.ones(600)
    scores = []
    for first in (1, 50):
        weight[0] = first
        folds = split(features, Samples(300, weight), Learning())
        scores.append(cross_fit_discriminant(folds, Workers()).log_ratio)
    own = next(fold.held for fold in folds if 0 in fold.held)
    np.testing.assert_allclose(scores[0][own], scores[1][own], atol=1e-9)
    assert np.abs(scores[0] - scores[1]).max() > 0.05


def test_a_few_large_groups_at_the_top_are_no_pocket():
    score = np.concatenate([np.linspace(-1, 0.5, 1_000), np.linspace(-1, 0.5, 900), np.ones(100)])
    rows, clusters = Samples(1_000, np.ones(2_000)), Samples(1_000, np.ones(2_000), np.arange(2_000) // 50)
    assert [pocket_edge(score, samples, np.array([0.5])) for samples in (rows, clusters)] == [0.5, np.inf]
