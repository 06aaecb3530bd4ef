import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression

import stability as st
from stability.audit.privacy import without_values

pytestmark = pytest.mark.filterwarnings("ignore::stability.errors.StabilityWarning")
NEW = {"model": "new", "shift": "wards", "alpha": 0.8}


def test_an_audit_gives_the_librarys_numbers_and_the_same_again(audit, scored):
    report = st.audit.run(audit, data=scored)
    shift, within = st.Shift(["ward"]), st.Subsample([0, 0.8])
    curve = st.evaluate(scored.new, scored, scored.died, shift, loss="zero_one", within=within)
    assert report.to_dict()["curves"][1]["high"] == curve.high.tolist()
    assert (report.verdict, report.exit_status) == (None, 0)
    assert st.audit.run(audit, data=scored, n_jobs=2).to_json() == report.to_json()
    for convert in (pl.from_pandas, pa.table):
        assert st.audit.run(audit, data=convert(scored)).to_dict()["curves"] == report.to_dict()["curves"]


def test_each_kind_of_gate_follows_the_known_truth(audit, scored):
    # In the worst fifth, new's error rate is 0.45 and its recall 0.55. Old's error rate is 0.2.
    expected = [
        ({"max_risk": 0.6}, "pass"),
        ({"max_risk": 0.3}, "fail"),
        ({"max_risk": 0.45}, "inconclusive"),
        ({"metric": "recall", "min_value": 0.35}, "pass"),
        ({"metric": "recall", "min_value": 0.75}, "fail"),
        ({"against": "old", "max_difference": 0.1}, "fail"),
        ({"against": "old", "max_difference": 0, "alpha": 0}, "pass"),
        ({"model": "old", "against": "new", "max_difference": 0}, "pass"),
        ({"model": "old", "against": "new", "max_regret": 0}, "fail"),
        ({"alpha": None, "set": "kl", "radius": 0.01, "max_risk": 0.25}, "pass"),
    ]
    report = st.audit.run({**audit, "gates": [NEW | gate for gate, _ in expected]}, data=scored)
    assert [gate["verdict"] for gate in report.gates] == [verdict for _, verdict in expected]
    assert (report.verdict, report.exit_status) == ("fail", 1)
    assert report.gates[2]["rows_needed"] > len(scored)
    assert "old is better" not in report.to_html()
    assert "new is better under smaller shifts, and old under larger" in report.to_html()


def test_a_model_in_memory_replaces_the_files(audit, scored):
    model = LogisticRegression().fit(scored[["old"]].rename(columns={"old": "x"}), scored.died)
    scored["x"] = scored.old
    audit["models"]["new"] = {"file": "absent.txt"}
    found = st.audit.run(audit, data=scored, models={"new": model}).to_dict()
    old, new = found["curves"]
    assert new["estimate"] == old["estimate"]
    assert {"role": "model", "name": "new", "file": None, "sha256": None} in found["provenance"]["inputs"]


def test_a_preset_takes_neither_the_label_nor_a_prediction_for_an_input(audit, scored):
    found = st.audit.run({**audit, "shifts": {"all": {"preset": "covariate"}}}, data=scored).to_dict()
    assert found["shifts"]["all"] == {"mutable": ["ward", "sex"], "immutable": []}


def test_the_hash_follows_the_data(audit, scored):
    changed = scored.assign(new=np.where(scored.index == 7, 0.3, scored.new))
    first, second = (st.audit.run(audit, data=rows).to_dict()["provenance"] for rows in (scored, changed))
    assert first["data_sha256"] != second["data_sha256"]
    assert first["settings"]["loss"] == "zero_one"


def test_bad_rows_in_memory_are_named(audit, scored):
    with pytest.raises(st.InputError, match=r"no column 'ward'.*'Ward'"):
        st.audit.run(audit, data=scored.rename(columns={"ward": "Ward"}))
    scored.loc[5, "new"] = np.nan
    with pytest.raises(st.InputError, match=r"Column 'new' is missing .* row 5"):
        st.audit.run(audit, data=scored)


def test_a_site_is_placed_and_its_risk_foreseen(audit, scored):
    site = pd.concat([scored[scored.ward == "c"], scored[scored.ward != "c"][:500]])
    sites = {"north": site, "south": site.drop(columns=["died", "old", "new"])}
    north, south = st.audit.run(audit, data=scored, sites=sites).to_dict()["sites"]
    for found in (north, south):
        risk = found["risks"][1]
        assert risk["low"] < (0.45 + 0.05) / 2 < risk["high"]
        assert found["shifts"][0]["alpha"] == pytest.approx(0.5, abs=0.1)
        assert found["columns"][0]["name"] == "ward"
        assert found["distances"][0]["p_value"] < 0.05
    assert north["changes"][1]["total"]["low"] > 0
    assert not south["changes"]


def test_a_report_holds_no_identifier_and_no_rare_value(audit, scored, tmp_path):
    scored["patient"] = [f"SECRET-{row}" for row in scored.index]
    scored["age"] = np.random.default_rng(1).normal(60, 10, len(scored)).round()
    scored.loc[:11, "ward"] = "SECRET ward"
    scored.loc[:11, "new"] = 1.0 - scored.died[:12]
    scored.loc[0, "age"] = 123454321
    scored["sex"] = scored.sex.where(scored.index > 2, "SECRET sex")
    site = scored[:400].assign(ward=lambda rows: rows.ward.where(rows.index % 40 > 0, "SECRET new ward"))
    audit |= {
        "explain": True,
        "shifts": {"wards": {"mutable": ["ward", "patient", "age"], "immutable": ["sex"]}},
    }
    report = st.audit.run(audit, data=scored, sites={"north": site}, out=tmp_path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["report.html", "report.json", "summary.md"]
    for file in tmp_path.iterdir():
        assert not any(
            secret in file.read_text() for secret in ("SECRET", "123454321", "123,454", "1.23e+08")
        )
    assert any("'patient' looks like an identifier" in doubt for doubt in report.warnings)
    explanations = json.loads((tmp_path / "report.json").read_text())["explanations"]
    assert explanations[1]["rules"]
    for explanation in explanations:
        assert all(rule["rows"] >= 20 for rule in explanation["rules"])
        shares = [share for column in explanation["profile"] for share in column["overall"]]
        assert all(share * len(scored) > 19.9 for share in shares)


def test_a_warning_may_quote_a_name_but_not_a_value():
    message = """The model's column 'ward' holds 'Ann Lee' and "O'Neil", unlike the others' rows."""
    expected = "The model's column 'ward' holds '...' and '...', unlike the others' rows."
    assert without_values(message, ["ward"]) == expected
    assert without_values("It holds 'A name that was cut sh", []) == "It holds '...'"


def test_a_site_whose_labels_belie_a_passed_gate_is_the_first_warning(audit, scored):
    audit["gates"] = [{"model": "old", "shift": "wards", "alpha": 0.8, "max_risk": 0.5}]
    sites = {"same": scored, "flipped": scored.assign(died=1 - scored.died)}
    with pytest.warns(st.StabilityWarning):
        report = st.audit.run(audit, data=scored, sites=sites)
    assert report.verdict == "pass"
    assert report.warnings[0].startswith("flipped: Its labels put the error rate of old at 0.")
    assert not any(doubt.startswith("same") for doubt in report.warnings)
    assert report.to_dict()["sites"][1]["changes"][0]["risk"] == pytest.approx(0.8, abs=0.03)


def test_a_doubt_about_a_site_is_given_once_for_all_models(audit, scored):
    site = scored.assign(ward=scored.ward.replace("a", "e"))
    with pytest.warns(st.StabilityWarning):
        doubts = st.audit.run(audit, data=scored, sites={"north": site}).warnings
    assert sum("The interval allows any loss" in doubt for doubt in doubts) == 1


def test_gates_can_be_judged_at_the_case_mix_of_a_site(audit, scored):
    site = scored[(scored.ward == "c") | (scored.index < 200)][["ward", "sex"]]
    audit |= {
        "shifts": {"sexes": {"mutable": ["sex"], "immutable": ["ward"]}},
        "gates": [
            {"model": "new", "shift": "sexes", "alpha": 0, "max_risk": 0.25},
            {"model": "new", "against": "old", "shift": "sexes", "alpha": 0, "max_difference": 0},
            {"model": "new", "shift": "sexes", "alpha": 0, "metric": "accuracy", "min_value": 0.75},
        ],
    }
    assert st.audit.run(audit, data=scored).verdict == "pass"
    report = st.audit.run(audit | {"population": "north"}, data=scored, sites={"north": site})
    gates = report.to_dict()["gates"]
    assert [gate["verdict"] for gate in gates] == ["fail"] * 3
    assert gates[0]["low"] < 0.05 + 0.4 * (site.ward == "c").mean() < gates[0]["high"]
    assert " ".join(str(report).split()).count("at the case mix of north") == 3
    for change, cause in [
        ({"population": "nort"}, "Did you mean 'north'"),
        ({"shifts": {"sexes": {"mutable": ["sex"]}}}, "name the case mix"),
        ({"shifts": {"sexes": {"mutable": ["sex"], "immutable": ["died"]}}}, "has no such column"),
    ]:
        with pytest.raises(st.InputError, match=cause):
            st.audit.run(audit | {"population": "north"} | change, data=scored, sites={"north": site})


def test_an_undecided_gate_on_grouped_rows_asks_for_new_groups(audit, scored):
    gate = {"model": "old", "shift": "wards", "alpha": 0, "max_risk": 0.205}
    report = st.audit.run(
        audit | {"groups": "clinic", "gates": [gate]}, data=scored.assign(clinic=scored.index // 20)
    )
    assert "new values of clinic" in " ".join(str(report).split())


@pytest.mark.parametrize("setting", [{"min_rows": 100}, {"groups": "patient"}], ids=["min_rows", "groups"])
def test_a_warning_about_a_site_names_no_category_below_the_least_size(audit, scored, setting, tmp_path):
    scored["patient"] = scored.index // 4
    site = scored.assign(ward=scored.ward.where(scored.index >= 40, "SECRET's ward"))
    audit |= {"shifts": {"sexes": {"mutable": ["sex"], "immutable": ["ward"]}}, "population": "north"}
    with pytest.warns(st.StabilityWarning, match="SECRET"):
        report = st.audit.run(audit | setting, data=scored, sites={"north": site}, out=tmp_path)
    assert any("where 'ward' is '...'" in doubt for doubt in report.warnings)
    assert not any("SECRET" in file.read_text() for file in tmp_path.iterdir())
