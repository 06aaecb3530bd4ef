import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import stability as st


def draw(n, shift, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(shift, 1, (n, 2))
    return X, (X.sum(axis=1) + rng.logistic(size=n) > 0).astype(int)


MODEL = LogisticRegression().fit(*draw(300, 0, 0))
X, y = draw(500, 0, 1)
X_target, y_target = draw(400, 0.3, 2)


def test_every_bound_stands_beside_the_risks_for_its_loss():
    voters = [LogisticRegression().fit(*draw(30, 0, seed)) for seed in (3, 4, 5)]
    table = st.bounds.table(MODEL, X, y, X_target, y_target=y_target, voters=voters)
    assert (len(table.bounds), table.skipped) == (6, {})
    assert [reference.loss for reference in table.references] == ["zero_one", "absolute_error", "gibbs"]
    direct = st.target_risk(MODEL, X, y, X_target, loss="zero_one")
    assert table.references[0].estimate == pytest.approx(direct.estimate)
    assert table.references[0].labelled_risk == pytest.approx(1 - MODEL.score(X_target, y_target))
    assert table.references[2].labelled_risk == pytest.approx(
        1 - np.mean([v.score(X_target, y_target) for v in voters])
    )
    assert len(table.to_frame()) == 6 + 3 * 3
    assert (
        json.loads(json.dumps(table.to_dict(), allow_nan=False))["bounds"]["h_delta_h"]["kind"]
        == "certificate"
    )


def test_without_labels_only_bounds_with_a_given_lambda_appear():
    table = st.bounds.table(MODEL, X, y, X_target, lambda_={"total_variation": 0})
    assert list(table.bounds) == ["total_variation"]
    assert "y_target or lambda_" in table.skipped["mmd"]
    assert "labelled target risk" not in str(table)
    with pytest.raises(st.InputError, match="by name"):
        st.bounds.table(MODEL, X, y, X_target, lambda_=0)


def test_a_regression_keeps_the_bounds_that_hold_for_it():
    values, target_values = X[:, 0] + y, X_target[:, 0] + y_target
    table = st.bounds.table(LinearRegression().fit(X, values), X, values, X_target, y_target=target_values)
    assert list(table.bounds) == ["discrepancy", "wasserstein", "mmd"]
    assert "bounded loss" in table.skipped["total_variation"]


def test_the_dict_names_no_category_that_only_the_target_has():
    source = pd.DataFrame({"x": X[:, 0], "ward": "east"})
    target = pd.DataFrame({"x": X_target[:, 0], "ward": np.where(np.arange(400) < 15, "secret", "east")})
    with pytest.warns(st.StabilityWarning):
        table = st.bounds.table(lambda rows: (rows.x > 0).astype(int), source, y, target, y_target=y_target)
    assert any("does not cover" in doubt for doubt in table.warnings)
    assert "target_risk" in table.to_dict()["warnings"][-1]
    assert "secret" not in json.dumps(table.to_dict())


def test_sharing_the_rows_changes_no_bound_and_spares_the_model():
    calls = []

    def model(rows):
        calls.append(len(rows))
        return MODEL.predict_proba(rows)

    table = st.bounds.table(model, X, y, X_target, y_target=y_target)
    assert calls.count(len(X_target)) <= 4
    for name, bound in table.bounds.items():
        assert bound == getattr(st.bounds, name)(model, X, y, X_target, y_target=y_target, loss=bound.loss)
