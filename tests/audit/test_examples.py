"""The guide's audit and the frozen version 1 audit run as they are written."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import stability as st
from stability.cli import main

ROOT = Path(__file__).parents[2]
GUIDE = ROOT / "docs" / "audits.md"
FROZEN = ROOT / "tests" / "report" / "version_1"


def first_block(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)[1]


def run(line):
    return CliRunner().invoke(main, line.replace("\\\n", "").removeprefix("stability "))


@pytest.fixture
def guide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(first_block("python"), names)
    return names


def test_the_guides_commands_do_what_it_says(guide):
    Path("audit.toml").write_text(first_block("toml"))
    assert run(first_block("sh")).exit_code == 1
    assert [gate["verdict"] for gate in st.audit.load("report/report.json").gates] == ["pass", "fail"]
    assert "new is better under smaller shifts" in Path("report/report.html").read_text("utf-8")


def test_a_version_1_audit_still_runs_and_gives_every_key_of_its_report(guide):
    scored, north = guide["scored"], st.datasets.make_sepsis(1000, order_rates=(0.3, 0.6), random_state=2)
    north["p_old"] = guide["old"].predict_proba(north[guide["vitals"]])[:, 1]
    north.to_csv("north.csv", index=False)
    scored.assign(patient=scored.index // 2, weight=np.where(scored.age > 70, 1.5, 1)).to_csv("scored.csv")
    shutil.copy(FROZEN / "audit.toml", ".")
    assert run("run audit.toml").exit_code == 1
    now, then = (json.loads((folder / "report.json").read_text()) for folder in (Path("report"), FROZEN))
    for key, value in then.items():
        if isinstance(value, list) and key != "warnings":
            assert set(value[0]) <= set(now[key][0]), key
    assert set(then) <= set(now)
