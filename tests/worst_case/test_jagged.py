"""A boosted model's loss is jagged in its inputs. The truth comes from the label's known law."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit, ndtri

import stability as st

INPUTS = list("abcd")
ALPHA = 0.8
WITHIN = st.Subsample([0, ALPHA])
DOUBT = "finer detail"


def draw(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=INPUTS)
    signal = (X.a - 0.6 * X.b + 0.4 * X.c).to_numpy()
    return X, signal, (rng.random(n) < expit(signal)).astype(int), signal + rng.normal(size=n)


def top_mean(values):
    return np.sort(values)[int(ALPHA * len(values)) :].mean()


TRAINING, ROWS, POPULATION = draw(800, 0), draw(5000, 1), draw(60_000, 2)
CLASSIFIER = LGBMClassifier(verbose=-1, n_jobs=1).fit(TRAINING[0], TRAINING[2])
REGRESSOR = LGBMRegressor(verbose=-1, n_jobs=1).fit(TRAINING[0], TRAINING[3])
X, _, LABEL, VALUE = ROWS
SCORES = CLASSIFIER.predict_proba(X)[:, 1]
CHANCE, FLAGGED = expit(POPULATION[1]), CLASSIFIER.predict(POPULATION[0]) == 1
ERROR_RATE = np.where(FLAGGED, 1 - CHANCE, CHANCE)


@pytest.mark.parametrize(
    ("shift", "truth"),
    [
        (st.Shift(INPUTS), top_mean(ERROR_RATE)),
        (st.Shift([st.TARGET], INPUTS), np.minimum(ERROR_RATE / (1 - ALPHA), 1).mean()),
    ],
)
def test_bare_predictions_are_covered(shift, truth):
    with pytest.warns(st.StabilityWarning, match=DOUBT):
        curve = st.evaluate(SCORES, X, LABEL, shift, loss="zero_one", within=WITHIN)
    assert curve.clt_interval()[1][1] < truth < curve.high[1]
    assert curve.high[0] < curve.estimate[0] + 2.5 * curve.std_error[0]
    assert np.array_equal(pickle.loads(pickle.dumps(curve)).interval(0.95)[1], curve.high)


@pytest.mark.parametrize(
    ("model", "shift", "ending"),
    [
        (SCORES, st.Shift(INPUTS, [st.TARGET]), "with the mutable ones."),
        (SCORES, st.Shift.concept(), "with the immutable ones."),
        (SCORES, st.Shift(INPUTS[:2], [*INPUTS[2:], st.TARGET]), "to allow for it."),
        (SCORES, st.Shift(["flag"], INPUTS), "to allow for it."),
        (CLASSIFIER, st.Shift(INPUTS[:3], [st.TARGET]), "to allow for it."),
    ],
)
def test_the_warning_advises_only_what_helps(model, shift, ending):
    with pytest.warns(st.StabilityWarning, match=DOUBT):
        curve = st.evaluate(model, X.assign(flag=X.a > 0), LABEL, shift, loss="zero_one", within=WITHIN)
    assert curve.warnings[-1].endswith(ending)


def test_the_model_itself_gives_a_narrow_interval():
    curve = st.evaluate(CLASSIFIER, X, LABEL, st.Shift(INPUTS), loss="zero_one", within=WITHIN)
    assert curve.estimate[1] == pytest.approx(top_mean(ERROR_RATE), abs=3 * curve.std_error[1])
    assert curve.high[1] < curve.estimate[1] + 4 * curve.std_error[1]
    assert not curve.warnings


@pytest.mark.parametrize("shift", [st.Shift.covariate(), st.Shift.concept()])
def test_a_prediction_named_among_the_inputs_does_as_well_as_the_model(shift):
    named = st.evaluate("p", X.assign(p=SCORES), LABEL, shift, loss="zero_one", within=WITHIN)
    given = st.evaluate(CLASSIFIER, X, LABEL, shift, loss="zero_one", within=WITHIN)
    assert named.estimate == pytest.approx(given.estimate, abs=given.std_error[1])
    assert named.high == pytest.approx(given.high, abs=given.std_error[1])
    assert not named.warnings


def test_the_lowest_recall_of_bare_predictions_is_covered():
    hits, misses = np.sort(CHANCE * FLAGGED), CHANCE[~FLAGGED].sum()
    kept = hits[: int(0.65 * len(hits))].sum()
    with pytest.warns(st.StabilityWarning, match=DOUBT):
        curve = st.evaluate_metric(SCORES, X, LABEL, st.Shift(INPUTS), within=st.Subsample(0.35))
    assert curve.low[0] < kept / (kept + misses) < curve.clt_interval()[0][0]


@pytest.mark.filterwarnings("ignore::stability.StabilityWarning")
def test_detail_in_the_immutable_inputs_is_not_let_shift():
    # The model reads d, but the label is free of it. With d on a grid, each row's own law is known.
    rows, grid = 1500, 40
    table = (
        POPULATION[0][:rows]
        .loc[np.repeat(range(rows), grid)]
        .assign(d=np.tile(ndtri((np.arange(grid) + 0.5) / grid), rows))
    )
    scores = CLASSIFIER.predict_proba(table)[:, 1].reshape(rows, grid)
    losses = np.sort((scores - POPULATION[2][:rows, None]) ** 2)
    rise = losses[:, int(ALPHA * grid) :].mean() - losses.mean()
    curve = st.evaluate(CLASSIFIER, X, LABEL, st.Shift(["d"], [*"abc", st.TARGET]), within=WITHIN)
    assert curve.low[1] < curve.estimate[0] + rise < curve.high[1]
    assert curve.explain(ALPHA).rise.low < rise < curve.explain(ALPHA).rise.high


def test_a_regression_is_learned_through_its_bias():
    truth = top_mean(1 + (REGRESSOR.predict(POPULATION[0]) - POPULATION[1]) ** 2)
    curve = st.evaluate(REGRESSOR, X, VALUE, st.Shift(INPUTS), within=WITHIN)
    assert curve.estimate[1] == pytest.approx(truth, abs=2.5 * curve.std_error[1])


@pytest.mark.filterwarnings("ignore::stability.StabilityWarning")
@pytest.mark.parametrize("is_bare", [False, True])
def test_regret_and_difference_against_the_true_mean_are_covered(is_bare):
    truth = top_mean((REGRESSOR.predict(POPULATION[0]) - POPULATION[1]) ** 2)
    models = {"boosted": REGRESSOR.predict(X) if is_bare else REGRESSOR, "true": ROWS[1]}
    result = st.compare(models, X, VALUE, st.Shift(INPUTS), within=WITHIN)
    for curve in (result.regret("boosted", "true"), result.difference("boosted", "true")):
        assert curve.low[1] < truth < curve.high[1]


def test_what_other_columns_do_to_the_prediction_does_not_widen_the_interval():
    shift = st.Shift(["d"], ["c"])
    curve = st.evaluate(SCORES, X, LABEL, shift, within=WITHIN)
    plain = st.worst_case_risk(X, (SCORES - LABEL) ** 2, shift, within=WITHIN, loss_range=(0, 1))
    assert curve.high == pytest.approx(plain.high, abs=plain.std_error[1])
    assert curve.estimate == pytest.approx(plain.estimate)


@pytest.mark.filterwarnings("ignore::stability.StabilityWarning")
@pytest.mark.parametrize("within", [WITHIN, st.KL(0.1), st.TotalVariation(0.1)])
def test_hard_labels_under_a_flag(within):
    table = X[:1500].assign(flag=X.a[:1500] > 0)
    curve = st.evaluate(
        SCORES[:1500] > 0.5, table, LABEL[:1500], st.Shift(["flag"], INPUTS[1:]), within=within
    )
    assert (curve.low < curve.estimate).all()
    assert (curve.estimate < curve.high).all()
