import cvxpy as cp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC

import stability as st
from stability.dro import RobustLinearRegression, RobustLinearSVC, RobustLogisticRegression, worst_case

pytestmark = pytest.mark.filterwarnings("error::stability.StabilityWarning")
N = 120
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 3)) * [1, 5, 0.3] + [0, 20, 1]
VALUE = (X - X.mean(axis=0)) @ [3, 0.5, 0] + rng.logistic(size=N)
LABEL, CLASS = VALUE > 0.5, np.digitize(VALUE, [-2, 2])
WEIGHT = rng.uniform(0.5, 2, N)
MASS = WEIGHT / WEIGHT.sum()


def dual_risk(within, losses):
    """Each set's dual in cvxpy, written apart from the package's own."""
    size, eta, bounded = within.size, cp.Variable(), cp.Variable(N)
    tail, constraints = cp.pos(bounded - eta), [bounded >= losses]
    if within.kind == "subsample":
        return eta + MASS @ tail / (1 - size), constraints
    if within.kind == "total_variation":
        return size * cp.max(bounded) + (1 - size) * eta + MASS @ tail, constraints
    if within.kind == "chi_square":
        return eta + np.sqrt(1 + size) * cp.norm(cp.multiply(np.sqrt(MASS), tail)), constraints
    price, ones = cp.Variable(nonneg=True), np.ones(N)
    if within.kind == "kl":
        cone = cp.Variable(N)
        constraints += [cp.ExpCone(bounded - eta, price * ones, cone), MASS @ cone <= price]
        return eta + price * size, constraints
    return eta + price * (size - 1) + MASS @ cp.rel_entr(price * ones, eta - bounded), constraints


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize(
    "within",
    [st.Subsample(0.3), st.TotalVariation(0.05), st.ChiSquare(0.4), st.KL(0.1), st.CressieRead(0, 0.05)],
    ids=repr,
)
@pytest.mark.parametrize("kind", ["squared", "logistic", "multinomial", "hinge"])
def test_reaches_the_optimum_of_the_convex_problem(within, kind):
    outputs = 3 if kind == "multinomial" else 1
    coef, intercept = cp.Variable((outputs, 3)), cp.Variable((1, outputs))
    margins = X @ coef.T + np.ones((N, 1)) @ intercept
    signed = cp.multiply(2 * LABEL - 1, margins[:, 0])
    chosen = cp.sum(cp.multiply(np.eye(3)[CLASS, :outputs], margins), axis=1)
    model, y, losses = {
        "squared": (RobustLinearRegression, VALUE, cp.square(margins[:, 0] - VALUE)),
        "logistic": (RobustLogisticRegression, LABEL, cp.logistic(-signed)),
        "multinomial": (RobustLogisticRegression, CLASS, cp.log_sum_exp(margins, axis=1) - chosen),
        "hinge": (RobustLinearSVC, LABEL, cp.pos(1 - signed)),
    }[kind]
    risk, constraints = dual_risk(within, losses)
    penalty = 0.01 * cp.sum_squares(coef)
    best = cp.Problem(cp.Minimize(risk + penalty), constraints).solve(
        solver=cp.CLARABEL, max_step_fraction=0.8
    )

    fitted = model(within, l2=0.02).fit(X, y, WEIGHT)
    coef.value, intercept.value = np.atleast_2d(fitted.coef_), np.atleast_2d(fitted.intercept_)
    assert worst_case(losses.value, within, WEIGHT).risk + penalty.value == pytest.approx(fitted.objective_)
    assert fitted.objective_ == pytest.approx(best, rel=2e-6)


def test_size_zero_is_the_ordinary_model():
    zero = st.Subsample(0)

    def logistic(**settings):
        return LogisticRegression(C=10 / N, solver="newton-cg", tol=1e-9, **settings)

    collinear, svc = (
        np.column_stack([X, 2 * X[:, 0], np.full(N, 0.1)]),
        SVC(kernel="linear", C=10 / N, tol=1e-4),
    )
    for robust, ordinary, features, y in [
        (RobustLinearRegression(zero), LinearRegression(), collinear, VALUE),
        (RobustLinearRegression(zero, l2=0.1), Ridge(alpha=N * 0.05), X, np.column_stack([VALUE, CLASS])),
        (RobustLogisticRegression(zero, l2=0.1), logistic(), X, CLASS),
        (
            RobustLogisticRegression(zero, l2=0.1, fit_intercept=False),
            logistic(fit_intercept=False),
            X,
            LABEL,
        ),
        (
            RobustLogisticRegression(zero, l2=0.1, class_weight="balanced"),
            logistic(class_weight="balanced"),
            X,
            CLASS,
        ),
        (RobustLinearSVC(zero, l2=0.1), svc, X, LABEL),
        (
            RobustLinearSVC(zero, l2=0.1, loss="squared_hinge", fit_intercept=False),
            LinearSVC(C=10 / N, fit_intercept=False, tol=1e-8),
            X,
            CLASS,
        ),
    ]:
        np.testing.assert_allclose(robust.fit(features, y).coef_, ordinary.fit(features, y).coef_, atol=2e-4)
        np.testing.assert_allclose(robust.intercept_, ordinary.intercept_, atol=5e-3)
    each = [one.coef_[0] for one in OneVsRestClassifier(svc).fit(X, CLASS).estimators_]
    with_rest = RobustLinearSVC(zero, l2=0.1).fit(X, CLASS)
    np.testing.assert_allclose(with_rest.coef_, each, atol=1e-3)


@pytest.mark.parametrize("within", [st.ChiSquare(0.5), st.Subsample(0.5)], ids=repr)
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_do_not_matter(within, scale):
    units = np.array([1e-9, 1, 1e9])
    plain = RobustLinearRegression(within).fit(X, VALUE)
    scaled = RobustLinearRegression(within).fit(X * units, scale * VALUE)
    np.testing.assert_allclose(scaled.coef_ * units / scale, plain.coef_, atol=1e-4)


@pytest.mark.parametrize("within", [st.ChiSquare(0.3), st.Subsample(0.2)], ids=repr)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_wide_tables_give_the_narrow_table_s_model(within, container):
    centred = X - X.mean(axis=0)
    narrow = RobustLogisticRegression(within, l2=0.01).fit(centred, LABEL)
    wide = RobustLogisticRegression(within, l2=0.01).fit(
        container(np.pad(centred, [(0, 0), (0, 450)])), LABEL
    )
    assert wide.objective_ == pytest.approx(narrow.objective_, rel=1e-6)


@pytest.mark.parametrize("noise", [0, 1e-11, 1e-8])
def test_an_exact_fit_converges(noise):
    fitted = RobustLinearRegression(st.Subsample(0.5)).fit(X, X @ [1, 2, 3] + noise * VALUE**2)
    np.testing.assert_allclose(fitted.coef_, [1, 2, 3], atol=1e-5)


@pytest.mark.parametrize("model", [RobustLogisticRegression, RobustLinearSVC])
@pytest.mark.parametrize("within", [st.ChiSquare(20), st.Subsample(0.9)], ids=repr)
def test_says_when_no_coefficient_helps(model, within):
    with pytest.warns(st.StabilityWarning, match="Every coefficient is zero"):
        fitted = model(within).fit(X, LABEL)
    assert not fitted.coef_.any()


def test_says_when_it_did_not_converge_or_cannot():
    with pytest.warns(st.StabilityWarning, match="did not converge"):
        assert not RobustLinearSVC(max_iter=2).fit(X, LABEL).converged_
    with pytest.warns(st.StabilityWarning, match="separable"):
        assert RobustLogisticRegression().fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) == 1


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"within": st.Subsample()}, LABEL, "one size"),
        ({"within": st.Divergence(lambda t: (t - 1) ** 2, 1)}, LABEL, "named set"),
        ({"l2": -1}, LABEL, "l2 must be"),
        ({"loss": "hinj"}, LABEL, "Did you mean 'hinge'"),
        ({}, np.ones(N), "one class"),
        ({}, np.full(N, np.nan), "NaN"),
    ],
)
def test_bad_input_names_the_cause(settings, y, message):
    with pytest.raises(st.InputError, match=message):
        RobustLinearSVC(**settings).fit(X, y)


@pytest.mark.parametrize("model", [RobustLinearRegression, RobustLogisticRegression, RobustLinearSVC])
@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_text_column_is_named_and_none_of_its_cells(model, table):
    numbers, labels = {"age": [1.0, 2, 3, 4], "ward": [0, 1, 1, 0]}, [0, 1, 0, 1]
    words = table(numbers | {"ward": ["secret", "east", "east", None]})
    with pytest.raises(st.InputError, match=r": 'ward'\. Encode") as caught:
        model().fit(words, labels)
    assert "secret" not in str(caught.value)
    with pytest.raises(st.InputError, match=r": 'ward'\. Encode"):
        model(st.KL(0), l2=0.1).fit(table(numbers), labels).predict(words)


def test_dates_and_an_array_s_text_are_named_too():
    dated = pd.DataFrame({"age": [1.0, 2], "day": pd.to_datetime(["2020-01-01", "2020-01-02"])})
    for X, name in [(dated, "'day'"), (np.array([[1, "a"], [2, "b"]], object), "1")]:
        with pytest.raises(st.InputError, match=f": {name}. Encode"):
            RobustLinearRegression().fit(X, [0, 1])
