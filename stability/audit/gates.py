"""Holds an interval against a limit."""

from __future__ import annotations

import math
from typing import Any

from stability.report.curves import point
from stability.report.words import Result
from stability.sets import from_dict

_MOST_ROWS = 1e15


def judge(curve: Result, size: float, limit: float) -> dict[str, Any]:
    """Return a gate's entry in the report. A metric's limit is a floor, and any other a ceiling.

    An undefined end of the interval shows nothing, so it can neither pass nor fail a gate.
    """
    found = point(curve, curve["sizes"].index(size))
    sign = -1 if curve["quantity"] == "metric" else 1
    estimate, low, high = (
        math.nan if found[key] is None else sign * (float(found[key]) - limit)
        for key in ("estimate", "low", "high")
    )
    best, worst = (low, high)[::sign]  # by how much each end is on the wrong side
    verdict = "pass" if worst <= 0 else "fail" if best > 0 else "inconclusive"
    rows_may_settle = verdict == "inconclusive" and _narrows(curve, size, found)
    described = ("quantity", "model", "against", "shift", "loss", "set", "confidence_level", "n")
    return {
        "verdict": verdict,
        **{key: curve.get(key) for key in described},
        "at_population": bool(curve.get("at_population")),
        "size": size,
        "limit": limit,
        **found,
        "rows_needed": _rows_needed(curve["n"], estimate, best, worst) if rows_may_settle else None,
    }


def _narrows(curve: Result, size: float, found: Result) -> bool:
    """Whether the interval is free of the allowances for unseen rows, which no number of rows removes."""
    reaches = size > 0 and from_dict(curve["set"], size).reaches_past_sample
    at_floor = curve["quantity"] == "metric" and found["low"] == 0
    return not (reaches or at_floor or curve.get("at_population"))


def _rows_needed(n: int, estimate: float, best: float, worst: float) -> int | None:
    """Return the rows at which the interval, narrowing as 1/√n about the estimate, would clear zero."""
    if estimate == 0:
        return None
    stretch = ((worst if estimate < 0 else best) - estimate) / estimate
    rows = n * stretch * stretch
    if not rows < _MOST_ROWS:
        return None
    rows = max(rows, n + 1)
    step = 10 ** max(0, math.floor(math.log10(rows)) - 1)
    return int(math.ceil(round(rows / step, 6)) * step)
