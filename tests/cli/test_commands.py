import hashlib
import json
import pickle
import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit, softmax

import stability as st
from stability.cli import main

EVALUATE = "evaluate scored.csv --target sepsis --prediction p"
AUDIT = """
data = "scored.csv"
target = "sepsis"
explain = false
models.new = {{ {model} }}
shifts.wards.mutable = ["ward"]
sets.subsample.alpha = [0.5]
gates = [{{ model = "new", shift = "wards", alpha = 0.5, max_risk = {limit} }}]
"""


@pytest.fixture(autouse=True)
def scored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = st.datasets.make_sepsis(600)
    rows["p"] = expit(-2 + 0.05 * (rows.heart_rate - 88) + 1.5 * rows.lactate.notna()).round(4)
    rows.to_csv("scored.csv", index=False)
    return rows


def command(line):
    return CliRunner().invoke(main, line)


def reported(line):
    result = command(f"{line} --json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout, parse_constant=lambda constant: pytest.fail(f"{constant} is not JSON"))


def write_audit(limit=0.9, model='prediction = "p"'):
    Path("audit.toml").write_text(AUDIT.format(limit=limit, model=model))


def test_help_imports_no_heavy_library():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "stability", "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in shown.stderr.splitlines()}
    assert "Exit status" in shown.stdout
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "scipy", "matplotlib", "pydantic", "jinja2", "pyarrow"}


def test_evaluate_gives_the_librarys_numbers(scored):
    flags = (
        "--mutable-missing lactate --immutable sex --immutable sepsis --loss log_loss --alpha 0.5 --alpha 0.8"
    )
    found = reported(f"{EVALUATE} {flags} --groups age --weights heart_rate --seed 3")
    shift = st.Shift([st.Missing("lactate")], ["sex", st.TARGET])
    options = {"loss": "log_loss", "groups": "age", "sample_weight": "heart_rate", "random_state": 3}
    curve = st.evaluate(scored.p, scored, scored.sepsis, shift, within=st.Subsample([0.5, 0.8]), **options)
    assert found["curves"][0]["high"] == pytest.approx(curve.high)
    assert found["provenance"]["data_sha256"] == hashlib.sha256(Path("scored.csv").read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("flags", "family"),
    [
        ("kl", {"kind": "kl"}),
        ("chi-square", {"kind": "chi_square"}),
        ("cressie_read --k 3", {"kind": "cressie_read", "k": 3}),
        ("renyi --order 2", {"kind": "renyi", "order": 2}),
        ("total_variation", {"kind": "total_variation"}),
    ],
)
def test_evaluate_takes_every_named_set(flags, family):
    (curve,) = reported(f"{EVALUATE} --preset label --radius 0.1 --set {flags}")["curves"]
    assert (curve["set"], curve["sizes"]) == (family, [0.1])
    assert curve["estimate"][0] > curve["unshifted"]["estimate"]


def test_evaluate_prints_to_standard_output_and_warns_on_standard_error(scored):
    scored.assign(patient=[f"P{row}" for row in scored.index]).to_parquet("scored.parquet")
    flags = "--mutable ward --mutable patient --metric recall --cutoff 0.2 --explain --plot curve.png"
    result = command(f"{EVALUATE.replace('csv', 'parquet')} {flags}")
    assert all(part in result.stdout for part in ("Worst-case Brier loss", "Lowest recall", "worst 10%"))
    assert result.stderr.count("'patient' looks like an identifier") == 1
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")


def test_probabilities_are_matched_to_classes_by_name_and_never_by_order():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    chances = softmax(2 * np.eye(3)[truth] + rng.normal(size=(300, 3)), axis=1)
    rows = pd.DataFrame(np.tile(chances, 2), columns=["p_cat", "p_dog", "p_fox", "a", "b", "c"])
    rows.assign(animal=np.array(["cat", "dog", "fox"])[truth]).to_csv("zoo.csv", index=False)
    start = "evaluate zoo.csv --target animal --preset label --alpha 0 --loss log_loss"
    unnamed = f"{start} --prediction c --prediction a --prediction b"
    for line in (
        f"{start} --prediction p_fox --prediction p_cat --prediction p_dog",
        f"{unnamed} --class fox --class cat --class dog",
    ):
        expected = -np.log(chances[np.arange(300), truth]).mean()
        assert reported(line)["curves"][0]["estimate"] == pytest.approx([expected])
    assert "--class" in command(unnamed).stderr


def test_a_folder_of_parquet_files_gives_the_files_mean_loss(scored):
    Path("parts").mkdir()
    for part in range(2):
        scored[part::2].to_parquet(f"parts/{part}.parquet")
    (curve,) = reported("evaluate parts --target sepsis --prediction p --mutable ward --alpha 0")["curves"]
    assert curve["estimate"] == pytest.approx([((scored.p - scored.sepsis) ** 2).mean()])


def test_text_labels_need_the_positive_one(scored):
    scored.assign(sepsis=scored.sepsis.map({0: "well", 1: "ill"})).to_csv("scored.csv", index=False)
    line = f"{EVALUATE} --mutable ward --alpha 0"
    assert "--pos-label" in command(line).stderr
    brier = ((scored.p - scored.sepsis) ** 2).mean()
    assert reported(f"{line} --pos-label ill")["curves"][0]["estimate"] == pytest.approx([brier])


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        (f"{EVALUATE} --mutable wrad", ["scored.csv", "'wrad'", "'ward'"]),
        (EVALUATE, ["--mutable"]),
        (f"{EVALUATE} --mutable ward --alpha 1", ["--alpha", "less than 1"]),
        (f"{EVALUATE} --mutable ward --alpha 0.999", ["scored.csv", "5,000 rows"]),
        (f"{EVALUATE} --mutable ward --radius 0.1", ["is its alpha"]),
        (f"{EVALUATE} --mutable ward --weights lactate", ["scored.csv", "lactate", "ow "]),
        (f"{EVALUATE} --mutable ward --plot scored.csv", ["scored.csv", ".png"]),
        ("evaluate absent.csv --target y --prediction p --mutable x", ["absent.csv", "does not exist"]),
        ("run absent.toml", ["absent.toml"]),
        ("run scored.csv", ["scored.csv", "not TOML"]),
        ("render scored.csv", ["scored.csv", "not a report"]),
        ("init scored.csv --target sepsi", ["scored.csv", "'sepsis'"]),
        ("init scored.csv --target sepsis --out scored.csv --force", ["would overwrite the input"]),
    ],
)
def test_bad_input_exits_2_with_one_line(line, parts):
    result = command(line)
    assert (result.exit_code, result.stdout) == (2, "")
    (message,) = result.stderr.splitlines()
    assert all(part in message for part in parts), message


def test_the_exit_status_is_the_verdict():
    write_audit(0.9)
    estimate = reported("run audit.toml")["gates"][0]["estimate"]
    for limit, status, word in [(0.01, 1, "failed"), (estimate + 0.001, 3, "inconclusive")]:
        write_audit(limit)
        result = command("run audit.toml")
        assert result.exit_code == status
        assert result.stdout.startswith(f"Stability audit: {word}")
    assert command("render report/report.json --out again.html").exit_code == 0
    assert Path("again.html").read_bytes() == Path("report/report.html").read_bytes()
    assert command("render report/report.json --out report/report.json").exit_code == 2


@pytest.mark.parametrize(
    ("accident", "status"),
    [(ZeroDivisionError(), 4), (SystemExit(0), 4), (MemoryError(), 4), (KeyboardInterrupt(), 130)],
)
def test_a_crash_is_no_verdict_and_leaves_the_earlier_report(monkeypatch, accident, status):
    def crash(report):
        raise accident

    write_audit()
    Path("report").mkdir()
    Path("report/report.json").write_text("earlier")
    monkeypatch.setattr("stability.report.page.page", crash)
    assert command("run audit.toml").exit_code == status
    assert [file.read_text() for file in Path("report").iterdir()] == ["earlier"]


def test_a_pickle_loads_only_with_the_flag(scored):
    model = lightgbm.LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1)
    model.fit(scored[["heart_rate"]], scored.sepsis)
    model.booster_.save_model("model.txt")
    Path("model.pkl").write_bytes(pickle.dumps(model))
    write_audit(model='file = "model.txt"')
    from_text = reported("run audit.toml")["curves"][0]["estimate"]
    write_audit(model='file = "model.pkl"')
    refused = command("run audit.toml")
    assert refused.exit_code == 2
    assert "--allow-pickle" in refused.stderr
    assert reported("run audit.toml --allow-pickle")["curves"][0]["estimate"] == pytest.approx(from_text)


def test_init_writes_an_audit_that_runs_whatever_the_columns_are_called(scored):
    odd = 'a "b" \\ [c] é {x}'
    rows = scored[["ward", "lactate", "sepsis", "p"]].rename(columns={"ward": odd})
    rows.assign(patient=[f"P{row}" for row in scored.index]).to_csv("scored.csv", index=False)
    line = "init scored.csv --target sepsis --out audits/first.toml"
    assert command(line).exit_code == 0
    assert "already exists" in command(line).stderr
    shifts = reported("run audits/first.toml")["shifts"]
    assert shifts["inputs"]["mutable"] == [odd, "lactate"]
    assert shifts["measurement"] == {"mutable": ["Missing(lactate)"], "immutable": ["sepsis"]}


def test_a_name_cannot_steer_the_terminal():
    result = CliRunner().invoke(
        main, [*EVALUATE.split(), "--mutable", "ward", "--plot", "\x1b[2J"], color=True
    )
    assert r"\x1b[2J" in result.stderr


def test_the_demo_prints_a_finding_and_saves_its_plot():
    result = command("demo")
    assert result.exit_code == 0
    assert "in the worst 10% of the population" in " ".join(result.stdout.split())
    assert Path("stability-demo.png").stat().st_size > 10_000


def test_init_declares_the_columns_that_it_could_read_only_as_text(scored):
    rows = scored[["ward", "sepsis", "p"]].assign(
        day=[f"6/{1 + row % 28}/11" for row in scored.index], code=["11B", *map(str, scored.index[1:] % 15)]
    )
    rows.to_csv("scored.csv", index=False)
    assert command("init scored.csv --target sepsis").exit_code == 0
    report = reported("run audit.toml")
    assert report["provenance"]["settings"]["categorical"] == ["day", "code"]


def test_init_asks_for_the_positive_class_only_where_it_is_not_plain(scored):
    assert "pos_label" not in command("init scored.csv --target sepsis").stderr
    scored.assign(sepsis=np.where(scored.sepsis, "ill", "well")).to_csv("scored.csv", index=False)
    assert "'ill' or 'well'" in command("init scored.csv --target sepsis --force").stderr


def test_groups_need_not_spell_numbers_or_dates(scored):
    day = scored.index % 28 + 1
    scored.assign(number=day, day=[f"6/{each}/11" for each in day]).to_csv("scored.csv", index=False)
    line = f"{EVALUATE} --mutable ward --alpha 0 --groups"
    errors = [reported(f"{line} {name}")["curves"][0]["std_error"] for name in ("number", "day")]
    assert errors[0] == pytest.approx(errors[1])
    assert "cannot be read as a date" in command(f"{line} day --immutable day").stderr


def test_init_takes_the_positive_class(scored):
    scored.assign(sepsis=np.where(scored.sepsis, "ill", "well")).to_csv("scored.csv", index=False)
    misspelt = command("init scored.csv --target sepsis --pos-label il")
    assert misspelt.exit_code == 2
    assert "Did you mean 'ill'" in misspelt.stderr
    assert "pos_label" not in command("init scored.csv --target sepsis --pos-label ill").stderr
    unshifted = reported("run audit.toml")["curves"][0]["unshifted"]["estimate"]
    assert unshifted == pytest.approx(((scored.p - scored.sepsis) ** 2).mean())


def test_predictions_are_audited_without_loading_scikit_learn():
    shift = 'shifts.vitals = { mutable = ["heart_rate", "lactate", "ward"], immutable = ["age"] }'
    extras = f'{shift}\nmetrics = ["recall", "auc"]\nsets.kl.radius = [0.1]\n'
    audit = AUDIT.format(model='prediction = "p"', limit=0.9).replace("explain = false", "") + extras
    Path("audit.toml").write_text(audit)
    script = """
import sys
from stability.cli import main

main(["run", "audit.toml", "--json"], standalone_mode=False)
assert "sklearn.base" not in sys.modules
import lightgbm

lightgbm.LGBMRegressor(verbose=-1).fit([[0], [1]], [0, 1])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == reported("run audit.toml")
