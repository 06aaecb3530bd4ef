import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import stability as st


def parabola(n, centre, spread, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(centre, spread, n)
    return pd.DataFrame({"x": x}), x**2 + rng.normal(0, 0.2, n)


(X, y), (X_TARGET, Y_TARGET) = parabola(2_000, 0, 1, 0), parabola(2_000, 1, 0.4, 1)


@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(),
        make_pipeline(StandardScaler(), make_pipeline(Ridge())),
        GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": [1]}, cv=2),
    ],
)
def test_weighting_finds_the_line_that_fits_at_the_target(estimator):
    with config_context(enable_metadata_routing=True):
        model = st.ImportanceWeighted(estimator).fit(X, y, X_target=X_TARGET)
    assert np.diff(model.predict(pd.DataFrame({"x": [0, 1]}))) == pytest.approx(2, abs=0.2)
    assert is_regressor(model)
    assert not hasattr(model, "predict_proba")


def test_the_exponent_flattens_the_weights():
    flat, half = (st.ImportanceWeighted(Ridge(), power).fit(X, y, X_target=X_TARGET) for power in (0, 0.5))
    np.testing.assert_allclose(flat.estimator_.coef_, Ridge().fit(X, y).coef_)
    root = np.sqrt(half.density_ratio_.weights_)
    np.testing.assert_allclose(half.weights_, root / root.mean())


def test_a_weighted_classifier_is_a_model_like_any_other():
    model = clone(st.ImportanceWeighted(LogisticRegression())).fit(X, y > 1, X_target=X_TARGET)
    assert is_classifier(model)
    assert st.target_risk(model, X.assign(unused=0), y > 1, X_TARGET).loss == "brier"


def test_cross_validation_prefers_the_weighted_line_and_then_the_right_model():
    lines = st.importance_weighted_cv(LinearRegression(), pl.from_pandas(X), y, pl.from_pandas(X_TARGET))
    assert lines.best_exponent == 1
    assert lines.estimate == pytest.approx(
        np.mean((lines.best_estimator.predict(X_TARGET) - Y_TARGET) ** 2), rel=0.2
    )
    models = {"line": LinearRegression(), "curve": make_pipeline(PolynomialFeatures(), LinearRegression())}
    choice = st.importance_weighted_cv(models, X, y, X_TARGET, exponents=[0, 1])
    assert (choice.best_model, choice.estimate) == ("curve", pytest.approx(0.04, rel=0.15))
    assert len(json.loads(json.dumps(choice.to_dict()))["candidates"]) == 4
    assert "curve at exponent" in str(choice)


@pytest.mark.filterwarnings("ignore::stability.StabilityWarning")
@pytest.mark.parametrize(
    ("estimator", "exponent", "target", "told"),
    [
        (KNeighborsRegressor(), 1, X_TARGET, "takes no sample_weight"),
        (Ridge(), 2, X_TARGET, "exponent"),
        (Ridge, 1, X_TARGET, "scikit-learn estimator"),
        (Ridge(), 1, None, "needs X_target"),
        (Ridge(), 1, X_TARGET + 100, "does not cover 100%"),
    ],
)
def test_what_cannot_be_weighted_is_refused(estimator, exponent, target, told):
    with pytest.raises(st.InputError, match=told):
        st.ImportanceWeighted(estimator, exponent).fit(X, y, X_target=target)


def test_a_label_that_is_among_the_inputs_is_refused():
    source, target = X.assign(y=y), X_TARGET.assign(y=Y_TARGET)
    with pytest.raises(st.InputError, match="would see the label"):
        st.importance_weighted_cv(Ridge(), source, "y", target)
    with pytest.raises(st.InputError, match="would see the label"):
        st.ImportanceWeighted(Ridge()).fit(source, "y", X_target=target)
