import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtri

import stability as st


def ordering(n, age, offset, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.normal(age, size=n)})
    chance = expit(X.age - 1 + offset)
    return X.assign(ordered=rng.random(n) < chance), chance


def test_two_values(two_values):
    size = st.shift_size(two_values(20_000, 0.2)[0], two_values(20_000, 0.8, seed=1)[0], st.Shift("x"))
    assert (size.alpha, size.kl, size.chi_square) == pytest.approx((0.75, 0.6 * np.log(4), 2.25), rel=0.04)
    assert "alpha 0.7" in str(size)


@pytest.mark.parametrize("share", [0.99, 0.8])
def test_a_normal_mean_shift(share):
    X, noise = np.random.default_rng(0).normal(size=(2, 10_000, 3))
    size = st.shift_size(X, noise + np.array([0.5, 0, 0]), share=share)
    assert size.alpha == pytest.approx(1 - np.exp(-0.125 - 0.5 * ndtri(share)), abs=0.03)
    assert (size.kl, size.chi_square) == pytest.approx((0.125, np.expm1(0.25)), rel=0.15)


def test_a_change_of_case_mix_does_not_count():
    X, X_target = ordering(5_000, 0, 0, 0)[0], ordering(5_000, 0.8, 0, 1)[0]
    assert st.shift_size(X, X_target, st.Shift("ordered", "age")).alpha < 0.1
    assert st.shift_size(X, X_target, st.Shift("ordered")).alpha > 0.25


def test_a_conditional_shift_beside_a_change_of_case_mix():
    X, (X_target, chance) = ordering(8_000, 0, 0, 0)[0], ordering(8_000, 0.6, 1, 1)
    before = expit(X_target.age - 1)
    ratio = np.where(X_target.ordered, chance / before, (1 - chance) / (1 - before))
    size = st.shift_size(X, X_target, st.Shift("ordered", "age"))
    assert size.alpha == pytest.approx(1 - 1 / np.quantile(ratio, 0.99), abs=0.05)
    assert (size.kl, size.chi_square) == pytest.approx((np.log(ratio).mean(), ratio.mean() - 1), rel=0.2)


@pytest.mark.parametrize("labelled", [True, False])
def test_a_label_shift(labelled):
    rng = np.random.default_rng(0)
    y, y_target = (rng.random(30_000) < share for share in (0.2, 0.5))
    X, X_target = (rng.normal(2 * labels) for labels in (y, y_target))
    size = st.shift_size(X, X_target, st.Shift.label(), y, y_target if labelled else None)
    assert (size.alpha, size.chi_square) == pytest.approx((0.6, 0.5625), rel=0.12)


def test_no_set_holds_a_new_value_of_w_but_a_new_z_is_left_out(patients):
    (X, _), (X_target, _) = patients(1_000), patients(1_000, wards=("a", "b", "new"), seed=1)
    with pytest.warns(st.StabilityWarning, match="does not cover"):
        mutable, immutable = (
            st.shift_size(X, X_target, st.Shift(*roles)) for roles in (("ward", "age"), ("age", "ward"))
        )
    assert (mutable.alpha, json.loads(json.dumps(mutable.to_dict()))["kl"]) == (1, "inf")
    assert immutable.alpha < 0.2
    with pytest.raises(st.InputError, match="share no value"):
        st.shift_size(X, X_target.assign(ward="new"), st.Shift("age", "ward"))


@pytest.mark.parametrize(("within", "size"), [(st.Subsample([0, 0.5, 0.8]), 0.75), (st.KL([0.1, 1.0]), 0.83)])
def test_sites_are_marked_in_the_curves_units(two_values, never, within, size):
    (X, y), site = two_values(5_000, 0.2), two_values(5_000, 0.8, seed=1)
    curve = st.evaluate(never, X, y, st.Shift("x"), within=within)
    labelled, bare = st.observed.locate_sites(
        curve, never, X, y, st.Shift("x"), {"north": site, "south": site[0]}
    )
    assert labelled.size == bare.size == pytest.approx(size, abs=0.05)
    assert (labelled.risk, bare.risk) == (pytest.approx(site[1].mean()), None)
    assert {"north", "south"} <= {text.get_text() for text in curve.plot(sites=[labelled, bare]).texts}


def test_rows_that_the_sizes_leave_out_are_named():
    rng = np.random.default_rng(0)
    X, X_target = (
        pd.DataFrame({"lab": np.where(rng.random(1000) < share, 1.0, np.nan), "ward": wards * 500})
        for share, wards in ((0.2, ["a", "a"]), (0.6, ["a", "b"]))
    )
    with pytest.warns(st.StabilityWarning):
        size = st.shift_size(X, X_target, st.Shift([st.Missing("lab")], ["ward"]))
    assert any("leave out the 50% of the target" in doubt for doubt in size.warnings)
    assert "whether lab was measured" in str(size)


@pytest.mark.filterwarnings("ignore:Column .w. serves as")
def test_a_column_of_weights_is_no_input_of_a_site(two_values, never):
    (X, y), (X_site, _) = two_values(2_000, 0.2), two_values(2_000, 0.2, seed=1)
    X, X_site = X.assign(w=1.0), X_site.assign(w=3.0)
    curve = st.evaluate(never, X, y, st.Shift.covariate(), sample_weight="w")
    (site,) = st.observed.locate_sites(
        curve, never, X, y, st.Shift.covariate(), {"a": X_site}, sample_weight="w"
    )
    assert site.size < 0.1


def test_a_sites_own_weights_count_in_its_risk(two_values, never):
    (X, y), (X_site, y_site) = two_values(2_000, 0.2), two_values(2_000, 0.2, seed=1)
    X_site = X_site.assign(w=1 + 9 * X_site.x)
    curve, sites = st.evaluate(never, X, y, st.Shift("x")), {"a": (X_site, y_site)}
    (site,) = st.observed.locate_sites(curve, never, X, y, st.Shift("x"), sites, sample_weight_target="w")
    assert site.risk == pytest.approx(np.average(y_site, weights=X_site.w))


def test_inputs_that_a_label_shift_cannot_explain_are_named(patients):
    (X, y), (X_target, _) = patients(2_000), patients(2_000, seed=1)
    with pytest.warns(st.StabilityWarning, match="'lab' still differs.*more than a label shift"):
        st.shift_size(X, X_target.assign(lab=X_target.lab + 1), st.Shift.label(), y)
