import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor

import stability as st
from stability.dro import RobustLGBMClassifier, RobustLGBMRegressor, WorstCaseScorer

# LightGBM 4.6's own estimators, which serve as the reference, warn about names on any array.
pytestmark = pytest.mark.filterwarnings(
    "error:Converting", "error:X does not have valid", "ignore:X does not have valid feature names, but LGBM"
)
QUIET = {"verbose": -1, "n_jobs": 1}


def sample(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, np.where(rng.random(n) < 0.1, -2, 2) * X[:, 0] + X[:, 1] + 0.3 * rng.normal(size=n)


@pytest.mark.parametrize("cuts", [None, [0.5], [-1, 1]])
def test_size_zero_is_lightgbm(cuts):
    X, y = sample(400)
    X[::7, 1] = np.nan
    weight = np.arange(400) % 3 + 1.0
    pair = (RobustLGBMClassifier, LGBMClassifier) if cuts else (RobustLGBMRegressor, LGBMRegressor)
    y, method = (np.digitize(y, cuts), "predict_proba") if cuts else (y, "predict")
    robust = pair[0](st.KL(0), n_estimators=20, early_stopping=False).fit(X, y, weight)
    ordinary = pair[1](n_estimators=20, **QUIET).fit(X, y, weight)
    np.testing.assert_allclose(getattr(robust, method)(X), getattr(ordinary, method)(X), atol=1e-5)


@pytest.mark.parametrize("within", [st.ChiSquare(1), st.KL(0.2), st.Subsample(0.9)], ids=repr)
def test_lowers_the_held_out_worst_case(within):
    training, test, score = sample(2000), sample(10_000, seed=1), WorstCaseScorer(within)
    robust, ordinary = RobustLGBMRegressor(within).fit(*training), LGBMRegressor(**QUIET).fit(*training)
    assert score(robust, *test) > score(ordinary, *test)


def test_takes_any_frame_and_keeps_its_categories():
    X, y = sample(300)
    columns = {"dose [mg]": X[:, 0], "ward": np.where(X[:, 1] > 0, "west", "east")}
    label = np.where(X[:, 1] > 0, "yes", "no")
    fits = [
        RobustLGBMClassifier(n_estimators=10, early_stopping=False).fit(frame, label)
        for frame in (pd.DataFrame(columns), pl.DataFrame(columns).cast({"ward": pl.Categorical}))
    ]
    new = pd.DataFrame({"dose [mg]": y[:2], "ward": ["west", "unseen"]})
    np.testing.assert_allclose(fits[0].predict_proba(new[:1]), fits[1].predict_proba(new[:1]))
    assert fits[0].predict(new)[0] == "yes"


def test_says_when_it_stopped_short_diverged_or_learned_nothing():
    X, y = sample(500)
    with pytest.warns(st.StabilityWarning, match="still falling"):
        assert not RobustLGBMRegressor(n_estimators=3).fit(X, y).converged_
    with pytest.warns(st.StabilityWarning, match="ended at"):
        RobustLGBMRegressor(learning_rate=2.5, n_estimators=10, early_stopping=False).fit(X, y)
    with pytest.warns(st.StabilityWarning, match="is a constant"):
        constant = RobustLGBMClassifier(st.Subsample(0.95)).fit(X, y > 1)
    np.testing.assert_allclose(constant.predict_proba(X), 0.5, atol=1e-3)


def test_columns_that_never_vary_give_a_constant():
    y = sample(200)[1]
    with pytest.warns(st.StabilityWarning, match="is a constant"):
        fitted = RobustLGBMRegressor(st.KL(0)).fit(np.ones((200, 2)), y)
    np.testing.assert_allclose(fitted.predict(np.ones((3, 2))), y.mean())


@pytest.mark.filterwarnings("ignore::stability.StabilityWarning")
def test_holding_groups_out_together_stops_it_learning_them_by_heart():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 20)
    X, y = rng.normal(size=(60, 2))[groups], rng.normal(size=60)[groups]
    model = RobustLGBMRegressor(n_estimators=60)
    assert model.fit(X, y, groups=groups).validation_risk_.min() > 10 * model.fit(X, y).validation_risk_.min()


@pytest.mark.parametrize(
    "settings",
    [
        {"damping": 1},
        {"early_stopping": "yes"},
        {"colsample_bytree": 2},
        {"class_weight": "balanced"},
        {"lightgbm_params": {"objective": "l1"}},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(st.InputError):
        RobustLGBMRegressor(**settings).fit(*sample(200))


@pytest.mark.filterwarnings("ignore::stability.StabilityWarning")
def test_only_the_default_rate_of_a_fit_that_stops_early_grows_with_the_rows():
    def rate(rows, **settings):
        return RobustLGBMRegressor(n_estimators=1, **settings).fit(*sample(rows)).learning_rate_

    assert rate(30_000) == pytest.approx(0.15)
    assert rate(500) == rate(30_000, early_stopping=False) == rate(30_000, learning_rate=0.1) == 0.1
