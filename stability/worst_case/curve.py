"""The result of a worst-case estimate."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from stability.arrays import Bools, Floats
from stability.errors import InputError
from stability.inference import critical_value, simultaneous_level
from stability.plain import plain
from stability.sets import Subsample, UncertaintySet
from stability.worst_case.breaking_point import BreakingPoint, first_crossing
from stability.worst_case.diagnostics import Diagnostics
from stability.worst_case.limits import Limits, Measurement
from stability.worst_case.question import Question
from stability.worst_case.settings import check_enough_rows
from stability.worst_case.study import Study

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from stability.worst_case.explain import Explanation

_FINE_STEPS = 36


@dataclass(frozen=True)
class Subject:
    """What a curve is of."""

    loss: str
    quantity: Literal["risk", "difference", "regret", "metric"] = "risk"
    model: str | None = None
    against: str | None = None
    shift: str | None = None
    note: str | None = None


def from_zero(within: UncertaintySet) -> UncertaintySet:
    """Return the set at the sizes that are measured: distinct, ascending, and starting from zero."""
    return within.with_sizes(np.union1d(within.sizes, [0.0]))


class Curve:
    """A worst case against the size of the set, with its interval.

    Attributes
    ----------
    sizes, estimate, std_error : ndarray
        One entry for each size, in the order given.
    low, high : ndarray
        The interval to act on. It allows for the learner's error as well as sampling error.
    mutable, immutable : list of str
        The columns that were taken for W and Z.
    within : set
        The set, at these sizes.
    loss : str
        The name of the loss or the metric.
    n : int
        The number of rows.
    note : str or None
        What the curve does not claim, such as that its AUC is the lowest.
    diagnostics : Diagnostics or None
        Checks on the fit. A difference has none.
    warnings : tuple of str
        Every doubt that was raised about this result.
    """

    def __init__(
        self,
        study: Study,
        question: Question,
        subject: Subject,
        estimand: Any,
        measurement: Measurement | None = None,
    ) -> None:
        """`estimand` has `measure(within)` and, if it has a single worst case, `weights(within)`."""
        self._study, self._question, self._subject, self._estimand = study, question, subject, estimand
        self.within, self.confidence_level = study.settings.within, study.settings.confidence_level
        self.sizes, self.n = self.within.sizes.copy(), study.source.n_rows
        self.loss, self.note = subject.loss, subject.note
        columns = question.columns(study.source.sample)
        self.mutable, self.immutable = list(columns.mutable_names), list(columns.immutable_names)

        grid = from_zero(self.within)
        self._asked = grid.sizes.searchsorted(self.sizes)
        self._measurement: Measurement = measurement or estimand.measure(grid)
        self._limits = self._measurement.limits(self.confidence_level)
        asked = self._limits[self._asked]
        self.estimate, self.std_error, self.low, self.high = (
            asked.estimate,
            asked.std_error,
            asked.low,
            asked.high,
        )
        self.warnings = tuple(dict.fromkeys(self._measurement.warnings))

    @cached_property
    def diagnostics(self) -> Diagnostics | None:
        measured = self._measurement.diagnostics
        if measured is None:
            return None
        values = {field.name: getattr(measured, field.name) for field in fields(measured)}
        asked: dict[str, Any] = {
            name: value[self._asked] for name, value in values.items() if isinstance(value, np.ndarray)
        }
        low, high = self.clt_interval()
        allowance = low - self.low if self._falls else self.high - high
        asked["allowance"] = allowance.clip(0)
        return replace(measured, **asked)

    @property
    def _falls(self) -> bool:
        return self._subject.quantity == "metric"

    def clt_interval(self) -> tuple[Floats, Floats]:
        """Return `(low, high)` from the central limit theorem alone, which trusts the learners."""
        margin = critical_value(self._measurement.evidence.samples, self.confidence_level) * self.std_error
        return self.estimate - margin, self.estimate + margin

    def interval(self, confidence_level: float) -> tuple[Floats, Floats]:
        """Return `(low, high)` at another confidence level."""
        limits = self._measurement.limits(confidence_level)[self._asked]
        return limits.low, limits.high

    def band(self, confidence_level: float | None = None) -> tuple[Floats, Floats]:
        """Return `(low, high)` that hold for all sizes at once."""
        covariance = self._measurement.evidence.covariance[np.ix_(self._asked, self._asked)]
        return self.interval(simultaneous_level(covariance, confidence_level or self.confidence_level))

    def breaking_point(self, limit: float) -> BreakingPoint:
        """Return the size at which the risk rises above `limit`, or a metric falls below it.

        The search runs from zero to the curve's largest size, on a finer grid than the curve's own.
        """
        if not isinstance(limit, Real) or not math.isfinite(limit):
            raise InputError(f"The limit must be a finite number, not {limit!r}.")
        sizes, fine = self.finely_measured
        sign = -1 if self._falls else 1
        estimate, *ends = (
            first_crossing(sizes, sign * line, sign * limit) for line in (fine.estimate, fine.low, fine.high)
        )
        return BreakingPoint(float(limit), estimate, min(ends), max(ends))

    @cached_property
    def finely_measured(self) -> tuple[Floats, Limits]:
        """The sizes and limits on the finer grid where crossings are sought."""
        # Steps of about equal rise: a divergence ball's risk grows as the root of its radius.
        steps, largest = np.linspace(0, 1, _FINE_STEPS + 1), self.sizes.max()
        sizes = 1 - (1 - largest) ** steps if isinstance(self.within, Subsample) else largest * steps**2
        grid = from_zero(self.within.with_sizes(np.append(sizes[:-1], self.sizes)))
        measured, level = self._estimand.measure(grid), self.confidence_level
        if self._subject.quantity == "difference":
            # It may rise and fall, so its first crossing rests on every size at once.
            level = simultaneous_level(measured.evidence.covariance, level)
        return grid.sizes, measured.limits(level)

    def _at(self, size: float, purpose: str) -> UncertaintySet:
        if self._subject.quantity == "difference":
            raise InputError(
                f"A difference sets two worst cases against each other, so it has no {purpose}. "
                "Ask either model's curve, or the regret."
            )
        within = self.within.with_sizes(self.within.with_sizes(size).size)
        check_enough_rows(self.n, within)
        return within

    def weights(self, size: float) -> Floats:
        """Return the worst case's likelihood ratio L for each input row, in input order.

        The weights have mean one, under the sample weights if there are any. Any size will do.
        """
        within = self._at(size, "weights")
        weights = self._estimand.weights(within)
        return self._study.normalised(weights, 1 / (1 - size) if isinstance(within, Subsample) else np.inf)

    def subsample(self, alpha: float) -> Bools:
        """Return a mask of the rows in a worst subsample. Ties are broken at random, repeatably."""
        if not isinstance(self.within, Subsample):
            raise InputError(f"{self.within} reweights rows and selects none. Use weights(size).")
        chance = self.weights(alpha) * (1 - alpha)
        # Systematic sampling keeps each row with its chance, and the total to within one row.
        rng = np.random.default_rng(self._study.settings.seed)
        order = rng.permutation(len(chance))
        mask = np.empty(len(chance), bool)
        mask[order] = np.diff(np.floor(chance[order].cumsum() + rng.uniform(0.01, 0.99)), prepend=0) > 0
        return mask

    def explain(self, size: float, **options: Any) -> Explanation:
        """Return who is in the worst case at this size: rules, a profile, and each column's part.

        The options are `max_rules=3`, which may be up to 20, and `min_rows=20`, the fewest rows in a rule
        or category, which may be down to 5.
        """
        from stability.worst_case.explain import explain

        within = self._at(size, "explanation")
        grid, measurement = from_zero(self.within), self._measurement
        if size not in grid.sizes:
            grid = from_zero(within)
            measurement = self._estimand.measure(grid)
        return explain(self._estimand, within, measurement, int(grid.sizes.searchsorted(size)), **options)

    def to_frame(self) -> pd.DataFrame:
        """Return a table with one row for each size."""
        import pandas as pd

        names = ("estimate", "std_error", "low", "high")
        return pd.DataFrame({"size": self.sizes} | {name: getattr(self, name) for name in names})

    def to_dict(self) -> dict[str, Any]:
        """Return the curve as values that strict JSON can hold."""
        names = (
            "mutable",
            "immutable",
            "n",
            "confidence_level",
            "sizes",
            "estimate",
            "std_error",
            "low",
            "high",
        )
        content = {
            **plain(self._subject),
            "set": self.within.to_dict(),
            "at_population": self._study.case_mix(self._question) is not None,
            "size_name": self.within.size_name,
            **{name: getattr(self, name) for name in names},
            "unshifted": {name: getattr(self._limits, name)[0] for name in ("estimate", "low", "high")},
            "diagnostics": self.diagnostics,
            "warnings": self.warnings,
        }
        return dict(plain(content))

    def plot(self, ax: Axes | None = None, sites: Iterable[Any] | None = None) -> Axes:
        """Draw the curve with its interval, and mark any real `sites` on it."""
        from stability.report.plots import plot_curve

        marks = [site.to_dict() if hasattr(site, "to_dict") else site for site in sites or ()]
        return plot_curve(self.to_dict(), ax, marks)

    def __repr__(self) -> str:
        from stability.report.text import curve_text

        return curve_text(self.to_dict())

    def _repr_html_(self) -> str:
        from stability.report.notebook import curve_html

        return curve_html(self.to_dict())
