import json
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from experiments.bound_certificates import DESIGNS, certificates
from stability import bounds
from stability.errors import InputError, StabilityWarning


def pac_bayes(model, *data, **options):
    return bounds.pac_bayes([model, model], *data, **options)


ALL = [
    bounds.total_variation,
    bounds.h_delta_h,
    bounds.discrepancy,
    bounds.wasserstein,
    bounds.mmd,
    pac_bayes,
]


def draw(n, shift, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(shift, 1, n), "b": rng.normal(size=n), "site": f"site {seed}"})
    return X, np.where(X.a + X.b + rng.logistic(size=n) / 3 > 0, "yes", "no")


@pytest.fixture(scope="module")
def case():
    X, y = draw(500, 0, 0)
    return LogisticRegression().fit(X[["a", "b"]], y), *draw(500, 0, 1), *draw(300, 0.5, 2)


def two_cells(n, share, rates):
    """Rows with exactly these shares of x = 1, and of y = 1 given x."""
    masses = [(1 - share) * (1 - rates[0]), (1 - share) * rates[0], share * (1 - rates[1]), share * rates[1]]
    rows = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], np.round(n * np.array(masses)).astype(int), axis=0)
    return rows[:, :1], rows[:, 1]


def copy_x(X):
    return X[:, 0]


@pytest.mark.parametrize("bound", ALL)
def test_every_bound_shows_its_terms_and_needs_lambda(bound, case):
    *data, y_target = case
    result = bound(*data, y_target=y_target)
    assert result.value == pytest.approx(sum(result.terms.values()))
    assert result.value > result.labelled_risk
    assert result.vacuous == (result.value >= 1)
    assert result.certificate == (result.name in ("HΔH", "Discrepancy", "PAC-Bayes"))
    assert result.kind in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["assumptions"]
    given = bound(*data, lambda_=0.125)
    assert given.terms["lambda"] == 0.125
    assert given.terms["distance"] == pytest.approx(result.terms["distance"])
    assert any("0.125" in assumption for assumption in given.assumptions)
    with pytest.raises(InputError, match="y_target or lambda_"):
        bound(*data)


@pytest.mark.parametrize("bound", ALL)
def test_bad_input_is_refused(bound, case):
    model, X, y, X_target, y_target = case
    for target, options, cause in [
        (X_target, {"lambda_": 0, "delta": 1}, "delta"),
        (X_target, {"lambda_": 0, "delta": 0}, "delta"),
        (X_target, {"lambda_": -1}, "lambda_"),
        (X_target, {"lambda_": 0, "loss": "log_loss"}, "log_loss"),
        (X_target, {"y_target": y_target[:5]}, "y_target has 5"),
        (X_target[:0], {"lambda_": 0}, "no rows"),
        (X_target.drop(columns="a"), {"lambda_": 0}, "column 'a'"),
    ]:
        with pytest.raises(InputError, match=cause):
            bound(model, X, y, target, **options)


def test_total_variation_on_a_known_case():
    X, y = two_cells(4000, 0.2, (0.1, 0.9))
    X_target, y_target = two_cells(4000, 0.3, (0.2, 0.6))
    result = bounds.total_variation(copy_x, X, y, X_target, y_target=y_target)
    assert result.terms["source_risk"] == pytest.approx(0.1)
    assert result.terms["distance"] == pytest.approx(2 * 0.1)
    assert result.terms["lambda"] == pytest.approx(0.8 * 0.1 + 0.2 * 0.3, abs=0.01)
    certified = bounds.total_variation(copy_x, X, y, X_target, lambda_=0.14)
    assert (certified.certificate, certified.vacuous, result.certificate) == (True, False, False)
    assert certified.terms["distance_sampling"] == pytest.approx(2 * math.sqrt(math.log(40) / 4000))


def test_h_delta_h_and_discrepancy_on_a_known_case():
    X, y = two_cells(2000, 0.2, (0.1, 0.9))
    X_target, y_target = two_cells(2000, 0.8, (0.2, 0.3))
    vc, rademacher = (
        bound(copy_x, X, y, X_target, y_target=y_target) for bound in (bounds.h_delta_h, bounds.discrepancy)
    )
    for result in (vc, rademacher):
        assert result.terms["distance"] == pytest.approx(0.6)
        assert result.terms["lambda"] == pytest.approx(0.26 + 0.28)  # always predicting 0 is best
    d = vc.details["vc_dimension"]
    assert vc.terms["distance_sampling"] == pytest.approx(
        4 * math.sqrt((2 * d * math.log(4000) + math.log(400)) / 2000)
    )
    assert rademacher.value < vc.value


def test_the_model_joins_the_stumps():
    X = np.array(np.meshgrid(*[[0, 1]] * 3)).reshape(3, -1).T.repeat(20, axis=0)

    def parity(rows):
        return rows.sum(axis=1) % 2

    # No pair of stumps sees this shift, yet it takes the model's risk from 0 to 1.
    result = bounds.discrepancy(parity, X[parity(X) == 0], np.zeros(80, int), X[parity(X) == 1], lambda_=0)
    assert result.terms["distance"] == pytest.approx(1)


def test_pac_bayes_terms_match_sums_over_pairs_of_voters():
    rng = np.random.default_rng(0)
    (X, X_target), (y, y_target) = rng.normal(size=(2, 200, 3)), rng.integers(2, size=(2, 200))
    X_target += 1
    voters = [lambda rows, j=j: (rows[:, j] > 0).astype(int) for j in range(3)]
    weights = np.array([0.5, 0.3, 0.2])
    result = bounds.pac_bayes(voters, X, y, X_target, y_target=y_target, posterior=weights)

    def disagreement_and_joint_error(rows, labels):
        wrong = (rows > 0) != labels[:, None]
        pairs = wrong[:, :, None] != wrong[:, None], wrong[:, :, None] & wrong[:, None]
        return np.array([weights @ pair.mean(axis=0) @ weights for pair in pairs])

    change = abs(disagreement_and_joint_error(X, y) - disagreement_and_joint_error(X_target, y_target))
    assert [2 * result.terms["distance"], result.terms["lambda"]] == pytest.approx(change)
    kl = weights @ np.log(3 * weights)
    assert result.terms["source_sampling"] == pytest.approx(math.sqrt((kl + math.log(200 * 200**0.5)) / 400))
    with pytest.raises(InputError, match="none in the prior"):
        bounds.pac_bayes(voters, X, y, X_target, lambda_=0, prior=[1, 0, 1], posterior=weights)


def test_regression_bounds_hold_and_scale_with_the_label():
    rng = np.random.default_rng(0)
    X, X_target = rng.normal(size=(400, 1)), rng.normal(1, 1, size=(400, 1))
    y, y_target = (3 * rows[:, 0] + 0.3 * rows[:, 0] ** 2 + rng.normal(size=400) for rows in (X, X_target))
    for bound, power in [(bounds.discrepancy, 2), (bounds.wasserstein, 1), (bounds.mmd, 1)]:
        small, large = (
            bound(LinearRegression().fit(X, k * y), X, k * y, X_target, y_target=k * y_target)
            for k in (1, 1000)
        )
        assert small.value > small.labelled_risk
        assert large.value == pytest.approx(1000**power * small.value)
        assert not small.certificate
    result = bounds.wasserstein(lambda rows: 3 * rows[:, 0], X, y, X + 1, lambda_=2)
    assert (result.details["lipschitz"], result.terms["distance"]) == pytest.approx((6, 6))
    with pytest.raises(InputError, match="triangle inequality"):
        bounds.wasserstein(copy_x, X, y, X_target, lambda_=0, loss="squared_error")


def test_a_few_labelled_rows_give_lambda(case):
    model, X, y, X_target, y_target = case
    labelled = np.arange(300) % 6 == 0
    result = bounds.discrepancy(model, X, y, X_target, y_target=y_target[labelled], labelled=labelled)
    wrong = model.predict(X_target[["a", "b"]]) != y_target
    assert result.labelled_risk == pytest.approx(wrong[labelled].mean())
    whole = bounds.discrepancy(model, X, y, X_target, y_target=y_target)
    assert result.terms["lambda_sampling"] > whole.terms["lambda_sampling"]


def test_bare_predictions_come_as_a_pair(case):
    model, X, y, X_target, _ = case
    X, X_target = X[["a", "b"]], X_target[["a", "b"]]
    pair = model.predict(X), model.predict(X_target)
    assert bounds.h_delta_h(pair, X, y, X_target, lambda_=0) == bounds.h_delta_h(
        model, X, y, X_target, lambda_=0
    )
    with pytest.raises(InputError, match="predictions for the target"):
        bounds.h_delta_h(pair[0], X, y, X, lambda_=0)


def test_labels_that_refute_the_given_lambda_raise_a_warning():
    X, y = two_cells(2000, 0.5, (0.1, 0.9))
    with pytest.warns(StabilityWarning, match="An assumption is false"):
        bounds.total_variation(copy_x, X, y, X, y_target=1 - y, lambda_=0)


@pytest.mark.parametrize("design", DESIGNS)
def test_certificates_hold(design):
    runs = [row for run in range(5) for row in certificates(design, 300, 0.05, run)]
    assert all(row["certificate"] and row["slack"] >= 0 for row in runs)


def test_lambda_from_a_part_of_the_rows_uses_every_labelled_one(monkeypatch):
    monkeypatch.setattr("stability.bounds.variation.LEARNING_ROWS", 500)
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(2, 4000, 2))
    labelled = np.arange(4000) % 10 == 0
    labels, target_labels = rng.random(4000) < 0.1, rng.random(400) < 0.6
    never = np.zeros(4000, bool)
    bound = bounds.total_variation(
        (never, never), source, labels, target, y_target=target_labels, labelled=labelled
    )
    assert bound.terms["lambda"] == pytest.approx(0.5, abs=0.07)
