"""Several models under several shifts, on shared folds."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, partial
from itertools import combinations
from math import comb
from typing import TYPE_CHECKING, Any

from stability.errors import InputError, suggestion, warn
from stability.inputs.batches import Batch, Request
from stability.plain import plain
from stability.sets import UncertaintySet
from stability.shifts import Shift
from stability.worst_case.curve import Curve, Subject, from_zero
from stability.worst_case.difference import Difference, measure_pairs
from stability.worst_case.question import Question, Regret
from stability.worst_case.ranking import Ranking, Reversal, Verdict
from stability.worst_case.regret import RegretRisk
from stability.worst_case.risk import Risk, RiskMeasurement
from stability.worst_case.settings import Settings
from stability.worst_case.study import Study, run_all

if TYPE_CHECKING:
    import pandas as pd

MOST_CURVES = 1_000
MOST_PAIRS = 10_000


class Comparison:
    """Every model's curve under every shift. Pairs are computed when first asked for.

    Attributes
    ----------
    models, shifts : list of str
        The names, in the order given. Where there is one shift, methods need not name it.
    warnings : tuple of str
        Every doubt that was raised about the curves.
    """

    def __init__(self, study: Study, models: list[str], shifts: list[str]) -> None:
        self._study, self.models, self.shifts = study, models, shifts
        self._loss = _shared_loss(study.source.sample)
        questions = [Question(model, shift) for shift in shifts for model in models]
        self._risks = dict(zip(questions, Risk.of(study, questions), strict=True))
        measured = _measure_together(study, list(self._risks.values()))
        self._measurements = dict(zip(questions, measured, strict=True))
        self._curves: dict[Subject, Curve] = {}
        self.warnings = tuple(
            dict.fromkeys(doubt for each in self._measurements.values() for doubt in each.warnings)
        )

    def _question(self, model: str, shift: str | None) -> Question:
        if shift is None and len(self.shifts) > 1:
            raise InputError(f"Name the shift: one of {self.shifts}.")
        shift = self.shifts[0] if shift is None else shift
        for kind, name, known in (("model", model, self.models), ("shift", shift, self.shifts)):
            if name not in known:
                raise InputError(f"There is no {kind} {name!r} in this comparison. {suggestion(name, known)}")
        return Question(model, shift)

    def _pair(self, model: str, against: str, shift: str | None) -> tuple[Question, Question]:
        return self._question(model, shift), self._question(against, shift)

    def curve(self, model: str, shift: str | None = None) -> Curve:
        """Return one model's worst-case risk."""
        question = self._question(model, shift)
        subject = Subject(self._loss, "risk", model, None, question.shift)
        if subject not in self._curves:
            self._curves[subject] = Curve(
                self._study, question, subject, self._risks[question], self._measurements[question]
            )
        return self._curves[subject]

    def difference(self, model: str, against: str, shift: str | None = None) -> Curve:
        """Return the first model's worst case less the second's. Below zero, the first is better."""
        return self._differences([self._pair(model, against, shift)])[0]

    def _differences(self, pairs: list[tuple[Question, Question]]) -> list[Curve]:
        subjects = [
            Subject(self._loss, "difference", own.model, other.model, own.shift) for own, other in pairs
        ]
        new = {
            subject: Difference(self._risks[own], self._risks[other])
            for subject, (own, other) in zip(subjects, pairs, strict=True)
            if subject not in self._curves
        }
        measurements = measure_pairs(list(new.values()), self._measurements) if new else []
        for (subject, each), measurement in zip(new.items(), measurements, strict=True):
            self._curves[subject] = Curve(self._study, each.first.question, subject, each, measurement)
        return [self._curves[subject] for subject in subjects]

    def regret(self, model: str, against: str, shift: str | None = None) -> Curve:
        """Return the worst case of the first model's loss less the second's, on one shared population."""
        question = Regret(model, self._pair(model, against, shift)[0].shift, against)
        subject = Subject(self._loss, "regret", model, against, question.shift)
        if subject not in self._curves:
            (regret,) = RegretRisk.of(self._study, [question])
            self._curves[subject] = Curve(self._study, question, subject, regret)
            warn(doubt for doubt in self._curves[subject].warnings if doubt not in self.warnings)
        return self._curves[subject]

    def _all_curves(self) -> list[Curve]:
        return [self.curve(question.model, question.shift) for question in self._risks]

    @cached_property
    def _ranking(self) -> Ranking:
        differences: dict[tuple[str, str, str], Curve] = {}
        for shift in self.shifts:
            keys = [(later, earlier, shift) for earlier, later in combinations(self.models, 2)]
            differences.update(zip(keys, self._differences([self._pair(*key) for key in keys]), strict=True))
        return Ranking(self.models, self.shifts, self._study.settings, differences)

    @property
    def verdicts(self) -> list[Verdict]:
        """Which model is better at each shift and size. All hold together at the confidence level."""
        return self._ranking.verdicts()

    @property
    def reversals(self) -> list[Reversal]:
        """Where one model is clearly better at a small size and clearly worse at a larger one."""
        return self._ranking.reversals()

    def summary(self) -> str:
        """Return the table and the verdicts as text."""
        from stability.report.text import comparison_text

        return comparison_text(self.to_dict())

    def to_frame(self) -> pd.DataFrame:
        """Return a table with one row for each model, shift and size."""
        import pandas as pd

        frames = {(key.model, key.shift): self.curve(key.model, key.shift).to_frame() for key in self._risks}
        return (
            pd.concat(frames, names=["model", "shift"]).reset_index(["model", "shift"]).reset_index(drop=True)
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the curves, differences and verdicts as values that strict JSON can hold."""
        first = {shift: self.curve(self.models[0], shift) for shift in self.shifts}
        content = {
            "models": self.models,
            "shifts": {
                name: {"mutable": curve.mutable, "immutable": curve.immutable}
                for name, curve in first.items()
            },
            "curves": [curve.to_dict() for curve in self._all_curves()],
            "differences": [curve.to_dict() for curve in self._ranking.differences.values()],
            "verdicts": self.verdicts,
            "reversals": self.reversals,
            "warnings": self.warnings,
        }
        return dict(plain(content))

    def plot(self, axes: Any = None) -> Any:
        """Draw one panel for each shift, with every model's curve."""
        from stability.report.plots import plot_comparison

        return plot_comparison(self.to_dict(), axes)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from stability.report.notebook import comparison_html

        return comparison_html(self.to_dict())


def _measure_together(study: Study, risks: list[Risk]) -> list[RiskMeasurement]:
    """Score all in one pass, since on a cluster each pass reads the rows and calls every model again."""
    grid = from_zero(study.settings.within)
    if study.case_mix(risks[0].question):
        return [risk.measure(grid) for risk in risks]  # these keep every row's scores until they conclude
    tasks, conclusions = zip(*(risk.plan(grid) for risk in risks), strict=True)
    sums = study.add_up(partial(run_all, tasks))
    return [conclude(*own) for conclude, own in zip(conclusions, sums, strict=True)]


def _shared_loss(sample: Batch) -> str:
    (first, own), *others = sample.losses.items()
    for name, other in others:
        if other.name != own.name:
            raise InputError(
                f"By default {first!r} is scored by {own.name} and {name!r} by {other.name}, which cannot be "
                "compared. Name one loss that suits both, such as loss='zero_one'."
            )
        classes = [
            set(losses.prediction.classes)
            for losses in (own, other)
            if losses.prediction and losses.prediction.kind == "probabilities"
        ]
        if len(classes) == 2 and classes[0] != classes[1]:
            shown = [sorted(map(str, each)) for each in classes]
            raise InputError(
                f"The models have different classes: {first!r} has {shown[0]} and {name!r} has {shown[1]}."
            )
    return own.name


def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    shifts: Mapping[str, Shift] | Shift,
    *,
    loss: Any = None,
    within: UncertaintySet | None = None,
    population: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    loss_range: tuple[float, float] | None = None,
    pos_label: Any = None,
    cutoff: float = 0.5,
    **options: Any,
) -> Comparison:
    """Estimate several models' worst-case risks under several shifts, and say which model is better.

    Parameters
    ----------
    models : mapping of name to model
        Each in any form that `evaluate` takes.
    X, y
        The evaluation rows and their labels.
    shifts : mapping of name to Shift, or one Shift
        Where a preset means "the inputs", it stands for the inputs of all the models together, so
        that every model faces the same shift.
    loss, within, population, groups, sample_weight, loss_range, pos_label, cutoff, **options
        As in `evaluate`, whose options from `learner` on all apply.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import numpy as np, stability as st
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(4000, 1))
    >>> y = X[:, 0].clip(0) + 0.3 * rng.normal(size=4000)
    >>> models = {"flat": np.full(4000, 0.3), "noisy": y + rng.normal(0, 0.8, 4000)}
    >>> result = st.compare(models, X, y, st.Shift(mutable=[0]), within=st.Subsample([0, 0.8]))
    >>> [verdict.best for verdict in result.verdicts]
    ['flat', 'noisy']
    """
    shifts = {"shift": shifts} if isinstance(shifts, Shift) else shifts
    for kind, named in (("models", models), ("shifts", shifts)):
        if not isinstance(named, Mapping) or not named:
            raise InputError(f"{kind} must be a dict from names to {kind}, with at least one entry.")
        if unnamed := [name for name in named if not isinstance(name, str)]:
            raise InputError(f"The names of the {kind} must be strings, and {unnamed[0]!r} is not.")
    if len(models) * len(shifts) > MOST_CURVES or comb(len(models), 2) * len(shifts) > MOST_PAIRS:
        raise InputError(
            f"{len(models)} models by {len(shifts)} shifts is past the limit of {MOST_CURVES:,} curves "
            f"and {MOST_PAIRS:,} pairs. Compare fewer at a time."
        )
    scoring = {"loss": loss, "pos_label": pos_label, "cutoff": cutoff, "loss_range": loss_range}
    request = Request(X, y, models, shifts, scoring, False, groups, sample_weight)
    comparison = Comparison(
        Study(request, Settings.of(within, **options), population), list(models), list(shifts)
    )
    warn(comparison.warnings)
    return comparison
