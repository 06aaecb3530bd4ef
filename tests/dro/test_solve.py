import json
import math

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some

import stability as st
from stability.dro import MeanConstraint, finite_sample_bound, worst_case

LOSSES = np.array([1.0, 2, 3, 10])
SETS = [
    st.Subsample(0.6),
    st.KL(0.2),
    st.ChiSquare(1.5),
    st.CressieRead(-1, 0.1),
    st.CressieRead(0, 0.1),
    st.CressieRead(4, 0.5),
    st.Renyi(0.5, 0.2),
    st.TotalVariation(0.3),
    st.Divergence(lambda t: -cp.entr(t), 0.2),
]
every_set = pytest.mark.parametrize("within", SETS, ids=repr)


@pytest.mark.parametrize(
    ("within", "risk"),
    [
        (st.Subsample(0.7), (10 * 0.25 + 3 * 0.05) / 0.3),
        (st.ChiSquare(0.1), 4 + math.sqrt(1.25)),
        (st.CressieRead(2, 0.05), 4 + math.sqrt(1.25)),
        (st.Renyi(2, math.log(1.1)), 4 + math.sqrt(1.25)),
        (st.Divergence(lambda t: (t - 1) ** 2, 0.1), 4 + math.sqrt(1.25)),
        (st.Divergence(lambda t: cp.pos(t - 2), 0), 6.5),
        (st.TotalVariation(0.1), 4.9),
        (st.KL(math.log(4)), 10),
        (st.KL(50), 10),
        (st.CressieRead(0, 2000), 10),
        (st.KL(1e-14), 4),
    ],
    ids=repr,
)
def test_known_risks(within, risk):
    solution = worst_case(LOSSES, within)
    assert solution.risk == pytest.approx(risk, abs=1e-6)
    assert solution.weights @ LOSSES / 4 == pytest.approx(risk, abs=1e-6)
    assert abs(solution.duality_gap) < 1e-6


@every_set
def test_size_zero_and_constant_losses(within):
    assert worst_case(LOSSES, within.with_sizes(0)).risk == 4
    constant = worst_case([7, 7, 7], within)
    assert constant.risk == 7
    np.testing.assert_allclose(constant.weights, 1, atol=1e-6)
    assert worst_case([True], within).risk == 1


@every_set
@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9), (1, -20)])
def test_scale_and_offset_leave_the_weights_alone(within, scale, offset):
    plain, moved = worst_case(LOSSES, within), worst_case(scale * LOSSES + offset, within)
    np.testing.assert_allclose(moved.weights, plain.weights, atol=2e-4 if within is SETS[-1] else 1e-9)
    assert (moved.risk - offset) / scale == pytest.approx(plain.risk)


@pytest.mark.parametrize(
    "within", [st.KL(9), st.ChiSquare(9), st.TotalVariation(2), st.Subsample(0.9)], ids=repr
)
def test_a_large_set_shares_the_mass_between_tied_maxima(within):
    solution = worst_case([5, 1, 5, 2], within)
    assert (solution.risk, solution.multiplier) == (5, 0)
    np.testing.assert_allclose(solution.weights, [2, 0, 2, 0])


@pytest.mark.parametrize("within", SETS[:-1], ids=repr)
@given(some.lists(some.tuples(some.floats(-1e6, 1e6, width=32), some.integers(0, 4)), max_size=12))
def test_weights_act_as_repeats_and_the_dual_confirms_the_risk(within, rows):
    losses, counts = np.array([(0.5, 1), *rows]).T
    repeats = np.repeat(losses, counts.astype(int))
    weighted, span = worst_case(losses, within, counts), np.ptp(repeats) + 1e-3
    assert weighted.risk == pytest.approx(worst_case(repeats, within).risk, abs=1e-8 * span)
    assert abs(weighted.duality_gap) < 1e-8 * span
    assert np.average(weighted.weights, weights=counts) == pytest.approx(1)


def test_the_multiplier_is_the_slope_in_the_radius():
    solution = worst_case(LOSSES, st.ChiSquare([0.5001, 0.5, 0.4999, 0]))
    assert solution.multiplier[1] == pytest.approx((solution.risk[0] - solution.risk[2]) / 0.0002, rel=1e-5)
    assert solution.weights.shape == (4, 4)
    assert json.loads(json.dumps(solution.to_dict(), allow_nan=False))["multiplier"][3] == "inf"
    assert "0.5001" in repr(solution)


def test_top_takes_mass_only_in_a_set_that_reaches_past_the_sample():
    solution = worst_case(LOSSES, st.TotalVariation(0.1), top=21)
    assert (solution.risk, solution.top_mass) == pytest.approx((6, 0.1))
    assert worst_case([0, 0], st.CressieRead(0, 0.5), top=1).risk == pytest.approx(1 - math.exp(-0.5))
    assert worst_case(LOSSES, st.KL(0.1), top=21).risk == worst_case(LOSSES, st.KL(0.1)).risk


@every_set
def test_a_fixed_prevalence_is_a_worst_case_within_each_class(within):
    rng = np.random.default_rng(0)
    label = np.arange(60) >= 30
    losses = 1e-9 * (rng.random(60) + label)
    solution = worst_case(losses, within, constraints=MeanConstraint(label))
    by_class = within.tilt(losses.reshape(2, 30), np.full((2, 30), 1 / 60), within.size)
    assert 1e9 * solution.risk == pytest.approx(1e9 * by_class.weights.ravel() @ losses / 60, abs=2e-6)
    assert solution.weights @ label / 60 == pytest.approx(0.5)


def test_a_limit_has_a_price_only_where_it_binds():
    def solve(**limits):
        return worst_case(LOSSES, st.Subsample(0.75), constraints=[MeanConstraint([0, 0, 0, 1], **limits)])

    assert solve(high=0.4).risk == pytest.approx(0.4 * 10 + 0.6 * 3)
    assert solve(high=0.4).constraint_multipliers == pytest.approx([7], rel=1e-5)
    assert solve(low=0.4).constraint_multipliers == pytest.approx([0], abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"losses": [1, np.nan, np.inf]}, "2 of 3 rows, first in row 1"),
        ({"losses": []}, "no rows"),
        ({"losses": 3.0}, "vector"),
        ({"losses": ["a", "b"]}, "must be numbers"),
        ({"losses": np.ones((2, 2))}, "one value for each row"),
        ({"within": 0.1}, "must be a set"),
        ({"sample_weight": [1, 1, -1, 1]}, "negative"),
        ({"sample_weight": [1, 1]}, "4 rows"),
        ({"top": 5}, "at least 10"),
        ({"constraints": [[0, 1, 0, 1]]}, "MeanConstraint"),
        ({"constraints": MeanConstraint([0, 0, 0, 1], equals=0.9)}, "infeasible"),
        ({"constraints": MeanConstraint([1, 1, 1, 1], equals=0.9)}, "infeasible"),
        ({"constraints": MeanConstraint([0, 0, 0, 1]), "top": 20}, "cannot go with"),
    ],
)
def test_bad_input_names_the_cause(arguments, message):
    with pytest.raises(st.InputError, match=message):
        worst_case(**{"losses": LOSSES, "within": st.KL(0.1)} | arguments)


def test_a_solver_that_stops_short_gives_no_number(monkeypatch):
    monkeypatch.setattr("stability.sets.convex._ATTEMPTS", [{"max_iter": 2}])
    with pytest.raises(st.SolverError, match="no accurate worst case"):
        worst_case(LOSSES, SETS[-1])


def test_finite_sample_bound():
    # ChiSquare(3) has k = k* = 2 and c = 2.
    by_hand = 10 * 1e-4 * 4 * 5 * 2 * (0.5 + math.sqrt(math.log(40) + 2 * math.log(1e8)))
    assert finite_sample_bound(10**8, st.ChiSquare(3), max_loss=5) == pytest.approx(by_hand)
    with pytest.warns(st.StabilityWarning, match="vacuous"):
        finite_sample_bound(1000, st.ChiSquare(3), max_loss=5)
    for n, within in [(100, st.KL(1)), (100, st.ChiSquare(0)), (2, st.ChiSquare(1))]:
        with pytest.raises(st.InputError):
            finite_sample_bound(n, within, max_loss=1)


@pytest.mark.parametrize("within", SETS[:-1], ids=repr)
@pytest.mark.parametrize("limits", [{}, {"low": -0.02, "high": 0.02}, {"low": -5}], ids=str)
def test_the_search_for_prices_agrees_with_the_conic_solver(monkeypatch, within, limits):
    rng = np.random.default_rng(0)
    first, second, noise = rng.normal(size=(3, 200))
    constraints = [MeanConstraint(first, **limits), MeanConstraint(second, low=0.05)]
    problem = (np.tanh(first - second + noise), within, rng.random(200))
    with monkeypatch.context() as patch:
        patch.delattr("stability.dro.constraints._solve_conic")
        found = worst_case(*problem, constraints=constraints)
    monkeypatch.setattr("stability.dro.constraints.search_prices", lambda *_: None)
    conic = worst_case(*problem, constraints=constraints)
    assert found.risk == pytest.approx(conic.risk, abs=1e-6)
    assert found.constraint_multipliers == pytest.approx(conic.constraint_multipliers, abs=1e-3)
    assert np.average(found.weights * second, weights=problem[2]) >= 0.05 - 1e-7
