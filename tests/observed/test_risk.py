import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

import stability as st
from stability.observed.risk import target_risks

quiet = pytest.mark.filterwarnings("ignore::stability.StabilityWarning")


def classes(n, shares, seed):
    rng = np.random.default_rng(seed)
    codes = rng.choice(len(shares), n, p=shares)
    return rng.normal(size=(n, 3)) + 2 * np.eye(3)[codes], np.array(["b", "c", "a"])[codes]


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("method", ["doubly_robust", "plain", "self_normalised", "clipped"])
def test_every_method_finds_the_risk_and_names_itself(patients, never, method, given):
    (X, y), (X_target, _) = patients(3_000), patients(2_000, age=0.7, seed=1)
    truth = patients(400_000, age=0.7, seed=2)[1].mean()
    weights = np.exp(0.7 * X.age - 0.245) if given else None
    result = st.target_risk(never, X, y, X_target, method=method, weights=weights, confidence_level=0.99)
    assert result.source_risk < result.low < truth < result.high < result.low + 0.12
    assert (result.method, result.weights_from) == (method, "given" if given else "classifier")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["estimate"] == result.estimate
    assert "Assumption" in str(result)


def test_the_interval_counts_the_target_sample(two_values, never):
    X, y = two_values(20_000, 0.5, (0.01, 0.99))
    result = st.target_risk(never, X, y, two_values(100, 0.5, seed=1)[0])
    assert result.std_error == pytest.approx(0.05, rel=0.1)


@pytest.mark.parametrize("weights", [None, "true"])
def test_clipped_mass_raises_the_upper_limit(two_values, never, weights):
    (X, y), (X_target, _) = two_values(5_000, 0.2), two_values(5_000, 0.8, seed=1)
    with pytest.warns(st.StabilityWarning, match="clipped at 2"):
        result = st.target_risk(
            never, X, y, X_target, method="clipped", clip=2, weights=weights and np.where(X.x, 4, 0.25)
        )
    assert (result.estimate, result.unknown) == pytest.approx((0.38, 0.4), abs=0.03)
    assert result.high > 0.76
    assert result.clipped_at == 2


def test_weights_of_another_scale_are_rescaled(two_values, never):
    (X, y), (X_target, _) = two_values(3_000, 0.2), two_values(3_000, 0.8, seed=1)
    for scale in (1e-3, 50):
        with pytest.warns(st.StabilityWarning, match="rescaled"):
            result = st.target_risk(
                never, X, y, X_target, method="plain", weights=scale * np.where(X.x, 16, 1)
            )
        assert result.estimate == pytest.approx(0.74, abs=0.03)


def test_wrong_weights_are_doubted_and_the_default_survives_them(two_values, never):
    (X, y), (X_target, _) = two_values(3_000, 0.2), two_values(3_000, 0.8, seed=1)
    with pytest.warns(st.StabilityWarning, match="may not be the density ratio"):
        result = st.target_risk(never, X, y, X_target, weights=np.ones(3_000))
    assert result.estimate == pytest.approx(0.74, abs=0.03)


def test_an_unbounded_loss_outside_the_source_has_no_upper_limit(patients):
    (X, _), (X_target, _) = patients(500), patients(500, wards=("a", "b", "new"), seed=1)
    data = (lambda rows: 0.9 * rows.age, X, X.age, X_target)
    with pytest.warns(st.StabilityWarning):
        unbounded, bounded = st.target_risk(*data), st.target_risk(*data, loss_range=(0, 3))
    assert unbounded.to_dict()["high"] == "inf"
    assert "loss_range" in unbounded.warnings[-1]
    assert 3 * bounded.unknown < bounded.high < 1.3


@quiet
def test_a_target_wholly_outside_the_source_could_have_any_risk(patients, never):
    (X, y), (X_target, _) = patients(300), patients(300, wards=("new",), seed=1)
    result = st.target_risk(never, X, y, X_target)
    assert (result.low, result.high) == pytest.approx((0, 1))


@pytest.mark.parametrize("form", ["estimator", "labels", "bare", "labelled"])
def test_label_shift(form):
    # Tiny weights make the penalty strong, so the probabilities are far from calibrated.
    model = LogisticRegression().fit(*classes(1_000, [0.6, 0.3, 0.1], 0), sample_weight=np.full(1_000, 0.003))
    (X, y), (X_target, y_target) = classes(3_000, [0.6, 0.3, 0.1], 1), classes(3_000, [0.2, 0.2, 0.6], 2)
    if form == "labels":
        model = LogisticRegression().fit(*classes(1_000, [0.6, 0.3, 0.1], 0))
    fresh, labels = classes(200_000, [0.2, 0.2, 0.6], 3)
    given = {"labels": model.predict, "bare": model.predict_proba(X)}.get(form, model)
    result = st.target_risk(
        given,
        X,
        y,
        X_target,
        st.Shift.label(),
        loss="zero_one",
        y_target=y_target if form == "labelled" else None,
    )
    assert abs(result.estimate - np.mean(model.predict(fresh) != labels)) < 3 * result.std_error < 0.08
    assert result.low > result.source_risk
    assert result.weights[y == "a"].mean() == pytest.approx(6, rel=0.15)
    assert "P(X | Y)" in result.assumption


def test_label_shift_notices_that_more_has_changed():
    (X, y), (X_target, _) = classes(2_000, [0.5, 0.5], 0), classes(2_000, [0.5, 0.5], 1)
    with pytest.warns(st.StabilityWarning, match="more than a label shift"):
        st.target_risk(
            LogisticRegression().fit(X, y), X, y, X_target + np.array([0, 0, 0.6]), st.Shift.label()
        )


def test_label_shift_refuses_what_it_cannot_find():
    (X, y), (X_target, y_target) = classes(600, [0.5, 0.5], 0), classes(600, [0.3, 0.3, 0.4], 1)
    for blind in (DummyClassifier(), DummyClassifier(strategy="stratified", random_state=0)):
        with pytest.raises(st.InputError, match="singular"):
            st.target_risk(blind.fit(X, y), X, y, X_target, st.Shift.label())
    model = LogisticRegression().fit(X_target, y_target)
    for labels in (None, y_target):
        with pytest.raises(st.InputError, match="class 'a'"):
            st.target_risk(model, X, y, X_target, st.Shift.label(), y_target=labels)
    with pytest.raises(st.InputError, match="class 'a'"):
        st.decompose(model, X, y, X_target, y_target)
    with pytest.raises(st.InputError, match="numeric label"):
        st.target_risk(X[:, 0], X, X[:, 1], X_target, st.Shift.label())


def test_a_general_shift_weighs_by_its_own_columns():
    def model(X):
        return expit(-3 + 3 * X.lactate.notna() + (X.heart_rate - 84) / 20)

    source = st.datasets.make_sepsis(4_000)
    target = st.datasets.make_sepsis(100_000, order_rates=(0.5, 0.5), random_state=1)
    shift = st.Shift(st.Missing("lactate"), ["age", st.TARGET])
    rows = target[:4_000]
    result = st.target_risk(model, source, "sepsis", rows[["lactate", "age"]], shift, y_target=rows.sepsis)
    assert abs(result.estimate - np.mean((model(target) - target.sepsis) ** 2)) < 3 * result.std_error < 0.03
    with pytest.raises(st.InputError, match="needs y_target"):
        st.target_risk(model, source, "sepsis", rows, shift)


def test_a_joint_shift_is_the_labelled_target_itself(patients, never):
    (X, y), (X_target, y_target) = patients(200), patients(300, age=3, seed=1)
    result = st.target_risk(never, X, y, X_target, st.Shift.joint(), y_target=y_target)
    assert (result.estimate, result.method) == (pytest.approx(y_target.mean()), "target_labels")


def test_repeated_rows_count_once_under_groups(two_values, never):
    (X, y), (X_target, _) = two_values(500, 0.3), two_values(500, 0.6, seed=1)
    once = st.target_risk(never, X, y, X_target)
    X, X_target = (pd.concat([rows.assign(patient=rows.index)] * 4) for rows in (X, X_target))
    grouped = st.target_risk(never, X, np.tile(y, 4), X_target, st.Shift("x"), groups="patient")
    assert grouped.std_error == pytest.approx(once.std_error, rel=0.1)


def test_the_same_call_gives_the_same_numbers(patients, never):
    (X, y), (X_target, _) = patients(500), patients(500, age=0.5, seed=1)
    first, second = (st.target_risk(never, X, y, X_target, repeats=2, n_jobs=jobs) for jobs in (1, 2))
    assert first.to_dict() == second.to_dict()
    assert first.estimate != st.target_risk(never, X, y, X_target).estimate


@quiet
def test_decompose_gives_neither_part_what_lies_outside(patients):
    (X, y), (X_target, y_target) = patients(2_000), patients(2_000, wards=("a", "b", "a", "b", "new"), seed=1)
    y_target[X_target.ward == "new"] = 1
    parts = st.decompose(np.zeros(2_000), X, y, X_target, y_target, target_predictions=np.zeros(2_000))
    assert parts.uncovered == (X_target.ward == "new").mean()
    assert parts.total.estimate == pytest.approx(y_target.mean() - y.mean())
    assert parts.total.high - parts.total.low < 0.07
    for part in (parts.covariate, parts.concept):
        assert part.low < 0 < parts.total.estimate < part.high
    assert "outside the source" in " ".join(str(parts).split())
    json.dumps(parts.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"method": "clip"}, "'clipped'"),
        ({"clip": 3}, "method='clipped'"),
        ({"method": "clipped", "clip": 0.5}, "at least 1"),
        ({"weights": [-1] * 50}, "negative"),
        ({"weights": [0] * 50}, "zero"),
        ({"weights": [1] * 49}, "49"),
        ({"shift": "covariate"}, "must be a Shift"),
        ({"shift": st.Shift.concept()}, "y_target"),
        ({"folds": 1}, "folds"),
        ({"confidence_level": 95}, "confidence_level"),
    ],
)
def test_bad_settings_are_refused(patients, never, options, told):
    X, y = patients(50)
    with pytest.raises(st.InputError, match=told):
        st.target_risk(never, X, y, X, **options)


@quiet
@settings(max_examples=20)
@given(
    some.integers(0, 999),
    some.integers(5, 60),
    some.floats(0, 6),
    some.sampled_from(["doubly_robust", "plain"]),
)
def test_an_interval_holds_its_estimate_and_is_never_a_point(seed, n, step, method):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < rng.random() ** 3).astype(int)
    result = st.target_risk(
        np.zeros(n), rng.normal(size=n), y, rng.normal(step, size=30), method=method, folds=2
    )
    assert 0 <= result.low <= result.estimate <= result.high <= 1
    assert result.low < result.high


def test_several_risks_on_one_ratio_are_those_of_separate_calls(patients, never):
    (X, y), (X_target, _) = patients(500), patients(500, age=0.5, seed=1)
    scored = [(never, y, {}), (lambda X: 0.3 + 0 * X.age, y, {"loss": "absolute_error"})]
    shift, options = st.Shift(["age", "ward"]), {"confidence_level": 0.9, "random_state": 3}
    apart = [
        st.target_risk(model, X, y, X_target, shift, **scoring, **options) for model, y, scoring in scored
    ]
    assert target_risks(scored, X, X_target, shift, **options) == apart


def test_a_pocket_with_no_source_rows_widens_the_interval(never):
    def in_pocket(X):
        return (np.abs(X[:, :2] - 0.3) < 0.35).all(axis=1) & (X[:, 2] > 0)

    unknown = []
    for seed in range(3):
        X, X_target = np.random.default_rng(seed).uniform(-1, 1, size=(2, 5_000, 4))
        X = X[~in_pocket(X)]
        with pytest.warns(st.StabilityWarning) as doubts:
            unknown.append(st.target_risk(never, X, np.arange(len(X)) % 10 == 0, X_target).unknown)
        assert "columns combine" in str(doubts[0].message)
    assert 0.06 < min(unknown) <= max(unknown) < 0.09  # the pocket holds 6% of the target
