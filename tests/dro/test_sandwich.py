import json

import numpy as np
import pandas as pd
import pytest

import stability as st
from stability.dro import (
    RobustLinearRegression,
    RobustLinearSVC,
    RobustLogisticRegression,
    coefficient_intervals,
)

N = 300
rng = np.random.default_rng(0)
X = rng.uniform(-2, 2, size=(N, 2)) + np.array([0, 1])
VALUE = X @ [2, 1] + rng.uniform(-2, 2, N) + (X[:, 0] > 1)
CLASS = np.digitize(VALUE, [0, 2.5])


def flat(model):
    return np.column_stack([np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)]).ravel()


def test_size_zero_is_hc3():
    result = coefficient_intervals(RobustLinearRegression(st.KL(0)).fit(X, VALUE), X, VALUE)
    design = np.column_stack([X, np.ones(N)])
    solver = np.linalg.pinv(design)
    moves = solver * (VALUE - design @ solver @ VALUE) / (1 - np.diag(design @ solver))
    np.testing.assert_allclose(result.covariance, moves @ moves.T * N / (N - 1), rtol=1e-3)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (RobustLinearRegression(st.ChiSquare(1)), VALUE),
        (RobustLinearRegression(st.KL(0.02), l2=0.5), VALUE),
        (RobustLogisticRegression(st.KL(0.1), l2=0.01), CLASS > 0),
        (RobustLogisticRegression(st.ChiSquare(0.3)), CLASS),
    ],
)
def test_agrees_with_the_jackknife(model, y):
    left_out = np.array([flat(model.fit(np.delete(X, row, 0), np.delete(y, row))) for row in range(N)])
    result = coefficient_intervals(model.fit(X, y), X, y)
    np.testing.assert_allclose(result.estimate, flat(model))
    np.testing.assert_allclose(result.std_error, left_out.std(axis=0) * np.sqrt(N - 1), rtol=0.04)
    assert (result.low < result.estimate - 1.95 * result.std_error).all()


def test_copies_within_a_group_add_no_information():
    frame = pd.DataFrame(X, columns=["age", "dose"])
    copies, y, model = pd.concat([frame] * 4), np.tile(VALUE, 4), RobustLinearRegression(fit_intercept=False)
    once = coefficient_intervals(model.fit(frame, VALUE), frame, VALUE)
    grouped = coefficient_intervals(model.fit(copies, y), copies, y, groups=np.tile(np.arange(N), 4))
    np.testing.assert_allclose(grouped.std_error, once.std_error, rtol=0.03)
    assert json.loads(json.dumps(grouped.to_dict()))["names"] == ["age", "dose"]
    assert "dose" in repr(grouped)


@pytest.mark.filterwarnings("ignore::stability.StabilityWarning")
@pytest.mark.parametrize(
    ("model", "features", "y", "message"),
    [
        (RobustLinearSVC(), X, CLASS, "smooth linear model"),
        (RobustLinearRegression(st.TotalVariation(0.1)), X, VALUE, "no intervals within"),
        (RobustLinearRegression(st.KL(0.5)), X, VALUE, "heavy a tail"),
        (RobustLinearRegression(), X[:, [0, 0, 1]], VALUE, "collinear"),
        (RobustLogisticRegression(st.ChiSquare(50)), X, CLASS, "Every coefficient is zero"),
        (RobustLogisticRegression(), np.column_stack([X, VALUE > 4]), CLASS > 0, "separable"),
    ],
)
def test_refuses_where_there_is_no_normal_limit(model, features, y, message):
    with pytest.raises(st.InputError, match=message):
        coefficient_intervals(model.fit(features, y), features, y)


def test_refuses_other_rows():
    with pytest.raises(st.InputError, match="very rows"):
        coefficient_intervals(RobustLinearRegression().fit(X, VALUE), X[1:], VALUE[1:])


def test_blocks_of_rows_change_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(500, 2)), rng.integers(3, size=500), rng.random(500)
    rows[0][:, 0] += rows[1]
    model = RobustLogisticRegression().fit(*rows)
    whole = coefficient_intervals(model, *rows)
    monkeypatch.setattr("stability.dro.design._BLOCK_ROWS", 64)
    pieces = coefficient_intervals(model, *rows)
    np.testing.assert_allclose([pieces.low, pieces.high], [whole.low, whole.high], rtol=1e-8)
