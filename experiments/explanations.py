"""How often `Curve.explain` finds what is there, reports what is not, and covers the truth."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import stability as st
from experiments.designs import DESIGNS, HARDER, UNSEEN, Design
from experiments.study import save
from stability.worst_case.explain import Explanation

ALPHA = 0.8
ROWS = 5_000
_TRUTH_ROWS = 400_000
_COMPARISONS = {"is": operator.eq, "over": operator.gt, "at most": operator.le}


def rows_where(text: str, frame: pd.DataFrame) -> np.ndarray:
    """Apply a rule on numeric columns as a reader would, from its words alone."""
    inside = np.ones(len(frame), bool)
    for condition in text.split(" and "):
        name, words = condition.split(" ", 1)
        for word, value in re.findall(r"(is|over|at most) (\S+)", words):
            inside &= _COMPARISONS[word](frame[name].to_numpy(), float(value))
    return inside


def explanations(design: Design, rows: int, runs: int, within: Any) -> Iterator[Explanation]:
    for run in range(runs):
        frame, loss, mutable, immutable = design.sample(rows, 1_000 + run)
        curve = st.worst_case_risk(frame, loss, st.Shift(mutable, immutable), within=within, random_state=run)
        yield curve.explain(within.size)


def recall_explanations(design: Design, runs: int) -> Iterator[Explanation]:
    """Explain the recall of a classifier whose chance of missing a positive row is the design's μ."""
    for run in range(runs):
        frame, missed, mutable, immutable = design.sample(ROWS, 1_000 + run)
        label, shift = np.arange(ROWS) % 2, st.Shift(mutable, [*immutable, st.TARGET])
        flagged = (label * (1 - missed)).astype(int)
        yield st.evaluate_metric(flagged, frame, label, shift, within=st.Subsample(ALPHA)).explain(ALPHA)


def needle(rows: int, within: Any, runs: int) -> dict[str, Any]:
    found, true = list(explanations(DESIGNS["needle"], rows, runs, within)), {"w0", "w1"}
    return {
        "rows": rows,
        "set": repr(within),
        "runs": runs,
        "top_rule": np.mean([bool(each.rules) and set(each.rules[0].columns) == true for each in found]),
        "top_importances": np.mean(
            [not each.stable and set(list(each.importance)[:2]) == true for each in found]
        ),
    }


def false_alarms(name: str, design: Design, rows: int, within: Any, runs: int) -> dict[str, Any]:
    found = list(explanations(design, rows, runs, within))
    return {
        "design": name,
        "rows": rows,
        "set": repr(within),
        "runs": runs,
        "a_rule": np.mean([bool(each.rules) for each in found]),
        "not_called_stable": np.mean([not each.stable for each in found]),
    }


def coverage(name: str, design: Design, found: list[Explanation]) -> dict[str, Any]:
    rise = np.diff(design.truth([0, ALPHA], rounds=4)[0])[0]
    fresh = design.sample(_TRUTH_ROWS, 0)[0]
    mu = design.mu({column: fresh[column].to_numpy() for column in fresh})
    rules = [rule for each in found for rule in each.rules]
    truths = np.array([mu[rows_where(rule.text, fresh)].mean() for rule in rules])
    return {
        "design": name,
        "runs": len(found),
        "has_rule": np.mean([bool(each.rules) for each in found]),
        "rules": len(rules),
        "rule_coverage": np.mean([r.low <= truth <= r.high for r, truth in zip(rules, truths, strict=True)]),
        "rule_bias": np.mean([rule.risk for rule in rules] / truths) - 1,
        "rise_coverage": np.mean([each.rise.low <= rise <= each.rise.high for each in found]),
    }


def main(runs: int = 100) -> None:
    worst_fifth, ball = st.Subsample(ALPHA), st.KL(0.2)
    cells = [(ROWS, worst_fifth), (ROWS, st.Subsample(0.5)), (ROWS, ball), (2_000, worst_fifth)]
    save(pd.DataFrame([needle(*cell, runs) for cell in cells]), "explain_needle")

    designs = DESIGNS | HARDER | UNSEEN
    nulls = [("stable", ROWS, worst_fifth), ("stable", ROWS, ball), ("stable", 500, worst_fifth)]
    nulls += [("stable_proxy", ROWS, worst_fifth), ("stable_proxy", 20_000, worst_fifth)]
    alarms = [false_alarms(name, designs[name], rows, within, runs) for name, rows, within in nulls]
    save(pd.DataFrame(alarms), "explain_stable")

    names = [name for name in (*DESIGNS, "heavy_tail", "rare_errors", *UNSEEN) if "stable" not in name]
    # The needle's lone rule is not widened for others, so it takes more runs to check its coverage.
    counts = dict.fromkeys(names, runs) | {"needle": 5 * runs}
    covered = [
        coverage(name, designs[name], list(explanations(designs[name], ROWS, count, worst_fifth)))
        for name, count in counts.items()
    ]
    covered += [
        coverage(f"{name}, recall", designs[name], list(recall_explanations(designs[name], runs)))
        for name in ("one_lab", "bump")
    ]
    save(pd.DataFrame(covered), "explain_coverage")


if __name__ == "__main__":
    main()
