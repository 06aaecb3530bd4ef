import pytest

import stability as st
from stability.audit.settings import LOSSES, METRICS, Settings
from stability.audit.sizes import build_sets
from stability.inputs.formulas import NEEDS

GATE = {"model": "new", "shift": "wards", "alpha": 0.8, "max_risk": 0.2}


def gate(**changes):
    return {"gates": [GATE, {key: value for key, value in (GATE | changes).items() if value is not None}]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"los": "brier"}, "Unknown key 'los'. Did you mean 'loss'?"),
        ({"gate": [GATE]}, "Did you mean 'gates'?"),
        (gate(max_risk=None, max_rsk=0.2), "Unknown key 'gates[2].max_rsk'. Did you mean 'max_risk'?"),
        ({"shifts": {"a": {"mutible": ["x"]}}}, "'shifts.a.mutible'. Did you mean 'mutable'?"),
        ({"shifts": {"a": {"mutable": [{"mising": "x"}]}}}, "Did you mean 'missing'?"),
        ({"shifts": {"a": {"mutable": ["x"], "seed": 1}}}, "It belongs at the top of the file"),
        ({"shifts": {"a": {"mutable": ["x"], "immutable": ["x"]}}}, "both mutable and immutable"),
        ({"shifts": {"a": {"preset": "covariat"}}}, "Did you mean 'covariate'?"),
        ({"shifts": {"a": {"preset": "label", "immutable": ["x"]}}}, "mutable ones in its place"),
        ({"shifts": {"a": {"mutable": [3]}}}, "A column is a name in quotes"),
        ({"shifts": {"a": {"mutable": [{"missing": "died"}]}}}, "may never be missing"),
        ({"shifts": {}}, "shifts: "),
        ({"models": {}}, "has no model"),
        ({"models": {"m": {"predicton": "p"}}}, "Did you mean 'prediction'?"),
        ({"models": {"m": {"prediction": "p", "file": "f"}}}, "exactly one of prediction, file"),
        ({"models": {"m": {"prediction": "died"}}}, "is the target itself"),
        ({"models": {"m": "p"}}, "models.m: Expected a table"),
        ({"models": {"m": {"file": "m.pkl", "allow_pickle": True}}}, "Unknown key"),
        ({"allow_pickle": True}, "Unknown key 'allow_pickle'"),
        ({"loss": "logloss"}, "Did you mean 'log_loss'?"),
        ({"metrics": ["recal"]}, "Did you mean 'recall'?"),
        ({"min_rows": 1}, "min_rows: "),
        ({"sets": {"kl": {"alpha": [0.5]}}}, "sets.kl: The size of a kl set is its radius"),
        ({"sets": {"chisquare": {"radius": 1}}}, "Did you mean 'chi_square'?"),
        ({"sets": {"kl": {"radius": 1}, "b": {"kind": "kl", "radius": 2}}}, "of the same kind"),
        (gate(model="nwe"), "gates[2]: There is no model 'nwe'. Did you mean 'new'?"),
        (gate(shift="ward"), "Did you mean 'wards'?"),
        (gate(alpha=1.0), "gates[2].alpha: "),
        (gate(max_risk=True), "gates[2].max_risk: "),
        (gate(max_risk=float("inf")), "finite"),
        (gate(max_risk=None), "exactly one of max_risk"),
        (gate(metric="recall"), "needs both metric and min_value"),
        (gate(against="old"), "needs against, with max_difference"),
        (gate(against="", max_risk=None, max_difference=0), "There is no model ''"),
        (gate(against="new", max_risk=None, max_difference=0), "against itself"),
        (gate(metric="auc", max_risk=None, min_value=0.7), "not a proven worst"),
        (gate(alpha=None, radius=0.1), "gates[2]: Say which set"),
        (gate(set="kl"), "gates[2]: The size of a kl set is its radius"),
    ],
)
def test_a_fault_in_the_audit_is_named_before_the_data_is_looked_for(audit, change, message):
    with pytest.raises(st.InputError) as error:
        st.audit.run({**audit, "data": "absent.csv", **change})
    assert message in str(error.value)


def test_a_gates_size_joins_its_set(audit):
    gates = [GATE | {"alpha": 0.83}, {**GATE, "alpha": None, "radius": 0.3}]
    sets = build_sets(Settings(**{**audit, "sets": {"kl": {"radius": 0.1}}, "gates": gates}))
    assert sets["kl"].sizes.tolist() == [0.1, 0.3]
    assert sets["subsample"].sizes.tolist() == sorted([*st.Subsample().sizes, 0.83])


def test_the_names_that_are_checked_early_are_the_librarys():
    from stability.worst_case.metric.evaluate import METRICS as known

    assert set(LOSSES) == set(NEEDS)
    assert set(METRICS) == set(known)


def test_an_audit_file_that_is_not_toml_or_is_too_large_is_refused(tmp_path):
    path = tmp_path / "audit.toml"
    path.write_text('target = "died"\nloss = brier\n')
    with pytest.raises(st.InputError, match=r"audit\.toml: .*line 2"):
        st.audit.run(path)
    path.write_text("#" * 2**21)
    with pytest.raises(st.InputError, match="at most 1 MB"):
        st.audit.run(path)
