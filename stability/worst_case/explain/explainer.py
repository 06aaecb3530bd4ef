"""Put an explanation together."""

from __future__ import annotations

from typing import Any

import numpy as np

from stability.checks import check_count
from stability.errors import warn
from stability.sets import UncertaintySet
from stability.shifts import TARGET
from stability.worst_case.explain.bins import Crowd, bin_column
from stability.worst_case.explain.case import Case, read_case, score_sample
from stability.worst_case.explain.importance import MOST_COLUMNS, shapley_parts
from stability.worst_case.explain.outcome import outcome_of
from stability.worst_case.explain.profile import profile_of
from stability.worst_case.explain.result import ColumnProfile, Explanation, Profile, Rule
from stability.worst_case.explain.rise import measure_fall, measure_rise
from stability.worst_case.explain.rules import find_rules
from stability.worst_case.limits import Measurement
from stability.worst_case.metric.lowest import MetricMeasurement
from stability.worst_case.risk import Risk, RiskMeasurement

_FEWEST_ROWS = 5
_MOST_RULES = 20


def explain(
    estimand: Any,
    within: UncertaintySet,
    measurement: Measurement,
    at: int,
    /,
    *,
    min_rows: int = 20,
    max_rules: int = 3,
) -> Explanation:
    """Say who is in a worst case. `Curve.explain` calls this, and passes on its keywords.

    Parameters
    ----------
    estimand : Risk, or an object with `as_risk(within)`
        The fitted worst case.
    within : set
        The set, at one size.
    measurement, at
        The curve's measurement, and the place of this size in it.
    min_rows : int, default 20
        No rule, category or range is shown that describes fewer rows than this, or fewer groups.
    max_rules : int, default 3
        The most rules to try.

    Returns
    -------
    Explanation
    """
    check_count("min_rows", min_rows, _FEWEST_ROWS, 10**9)
    check_count("max_rules", max_rules, 0, _MOST_RULES)
    risk = estimand if isinstance(estimand, Risk) else estimand.as_risk(within)
    level, outcome = risk.study.settings.confidence_level, outcome_of(estimand, risk)
    scorer = risk.fit.scorer(within)
    scores = score_sample(scorer, risk.study.source.sample)
    case = read_case(risk, scores, outcome)
    if outcome.is_the_loss:
        of_risk = measurement.shortfall if isinstance(measurement, MetricMeasurement) else measurement
        assert isinstance(of_risk, RiskMeasurement)
        measured = measure_rise(risk, scorer, scores, of_risk, at)
    else:
        measured = measure_fall(measurement, at, level)

    crowd, shift = Crowd(int(min_rows), case.groups), case.columns
    units = crowd.count(np.ones(len(case.loss), bool))
    columns = [
        bin_column(column, key, is_mutable, crowd)
        for table, keys, is_mutable in (
            (shift.mutable, shift.mutable_keys, True),
            (shift.immutable, shift.immutable_keys, False),
        )
        for column, key in zip(table.columns, keys, strict=True)
        if units >= min_rows
    ]
    profile = [profile_of(column, case) for column in columns]
    rules, doubts = [], []
    if units < 2 * min_rows:
        doubts.append(
            f"There are {units} {'rows' if case.groups is None else 'groups'}, and a rule must describe "
            f"min_rows={min_rows} of them in the half that did not choose it. No rules were sought."
        )
    elif not outcome.counts.any():
        doubts.append("AUC counts pairs of rows, so no rules were sought. Recall and specificity have them.")
    elif within.size > 0:
        # A metric is made of the label, so a rule that named it would say nothing.
        nameable = [column for column in columns if outcome.is_the_loss or column.key is not TARGET]
        rules = find_rules(case, nameable, crowd, max_rules, level)

    stable = not rules and measured.low <= 0
    importance = dict.fromkeys(shift.mutable_names, 0.0)
    if not stable:
        importance |= _importance(case, profile, rules, measured.estimate)
    return Explanation(
        size=within.size,
        size_name=within.size_name,
        quantity=outcome.name,
        confidence_level=level,
        min_rows=int(min_rows),
        stable=stable,
        rise=measured,
        rules=rules,
        profile=Profile(profile),
        importance=dict(sorted(importance.items(), key=lambda item: -item[1])),
        warnings=warn(doubts),
    )


def _importance(case: Case, profile: list[ColumnProfile], rules: list[Rule], rise: float) -> dict[str, float]:
    names = case.columns.mutable_names
    priority = {column.column: column.distance for column in profile}
    priority |= {name: np.inf for rule in rules for name in rule.columns}
    chosen = sorted(sorted(range(len(names)), key=lambda at: -priority.get(names[at], 0))[:MOST_COLUMNS])
    parts = shapley_parts(case, chosen).clip(0) if len(names) != 1 or _ranks_by_loss(case) else np.ones(1)
    if parts.any() and (parts.sum() > rise or not _ranks_by_loss(case)):
        parts *= rise / parts.sum()
    return {names[at]: float(part) for at, part in zip(chosen, parts, strict=True)}


def _ranks_by_loss(case: Case) -> bool:
    """Whether the shift picks rows by their own loss, of which the columns may tell only a part."""
    return case.columns.loss_is_known and not case.columns.prediction.columns
