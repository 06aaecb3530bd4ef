"""Sets the rows of other sites against the audited rows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from stability import distances
from stability.audit.places import at
from stability.audit.subjects import Subjects
from stability.errors import InputError
from stability.inputs.frames import is_dask
from stability.observed import decompose, shift_size, target_risk
from stability.report import words
from stability.report.words import Result
from stability.shifts import TARGET, Shift

_MOST_COLUMNS = 8
_SAMPLING = ("groups", "sample_weight", "folds", "random_state", "n_jobs")
_SCORING = ("loss", "loss_range", "pos_label", "cutoff", "confidence_level")


class Visit:
    """One site. `resolved` holds the columns that each shift stood for."""

    def __init__(self, subjects: Subjects, name: str, resolved: Mapping[str, Result]) -> None:
        self.subjects, self.name, self.resolved = subjects, name, resolved
        self.here, self.there = subjects.rows, subjects.sites[name]
        self._about: dict[str, list[str]] = {}
        options = subjects.loss_options
        self.sampling = {key: options[key] for key in _SAMPLING if key in options}
        self.scoring = {key: options[key] for key in _SCORING if key in options}

    def findings(self) -> dict[str, Any]:
        with at(self.subjects.place("site", self.name)):
            if is_dask(self.here.frame) or is_dask(self.there.frame):
                raise InputError("A site and the audited rows must fit in memory. Give a file, not a folder.")
            there = self.subjects.models_for(self.there)
            shifts, columns = self._shifts(), self._columns()
            return {
                "name": self.name,
                "n": len(self.there.frame),
                "compared": columns,
                **self._distances(columns),
                "shifts": [self._size(name, shift) for name, shift in shifts.items() if not shift.is_joint],
                "risks": [
                    self._risk(model, there.get(model), name, shift)
                    for name, shift in shifts.items()
                    for model in self.subjects.models
                    if model in there or not shift.is_joint
                ],
                "changes": [
                    self._change(model, there[model], Shift(columns))
                    for model in there
                    if columns and self.there.y is not None
                ],
            }

    def _kept(self, result: Any, *about: str) -> Any:
        for doubt in result.warnings:
            self._about.setdefault(doubt, [self.name]).extend(about)
        return result

    @property
    def doubts(self) -> list[str]:
        """Each warning once, after the site, the models and the shifts that it is about."""
        return [
            f"{', '.join(sorted(dict.fromkeys(about), key=self.subjects.shifts.__contains__))}: {doubt}"
            for doubt, about in self._about.items()
        ]

    def _columns(self) -> list[str]:
        """Return the shifts' columns and the models' inputs, as far as both tables have them."""
        named = [name for shift in self.resolved.values() for name in shift["mutable"] + shift["immutable"]]
        wanted = {*named, *self.subjects.settings.shift_columns, *self.subjects.features}
        return [name for name in self.here.X.columns if name in wanted and name in self.there.X.columns]

    def _shifts(self) -> dict[str, Shift]:
        """Return the shifts that the site can be placed on, with a preset's inputs as on the curves."""
        shifts = {}
        for name, shift in self.subjects.shifts.items():
            if self.there.y is None and (shift.names_label or shift.is_joint):
                self._about[f"It has no labels, so it is not placed on the shift {name!r}."] = [self.name]
            elif shift == Shift.covariate():
                shifts[name] = Shift(self.resolved[name]["mutable"])
            elif shift == Shift.concept():
                shifts[name] = Shift(TARGET, self.resolved[name]["immutable"])
            else:
                shifts[name] = shift
        return shifts

    def _distances(self, columns: list[str]) -> dict[str, Any]:
        if not columns:
            return {"distances": [], "columns": []}
        samples, seed = (self.here.X[columns], self.there.X[columns]), self.subjects.settings.seed

        def entry(name: str, distance: Any, is_lower_bound: bool) -> dict[str, Any]:
            # The tests take every row as independent, which the rows of a group are not.
            p_value = None if self.subjects.settings.groups else distance.p_value
            found = {"estimate": distance.estimate, "no_shift": distance.no_shift, "p_value": p_value}
            return {"name": name, **found, "is_lower_bound": is_lower_bound}

        whole = [
            self._kept(measure(*samples, random_state=seed))
            for measure in (distances.total_variation, distances.mmd)
        ]
        moved = self._kept(distances.by_column(*samples, random_state=seed)).columns[:_MOST_COLUMNS]
        return {
            "distances": [entry(distance.name, distance, distance.lower_bound) for distance in whole],
            "columns": [entry(column.column, column, False) for column in moved],
        }

    def _size(self, name: str, shift: Shift) -> dict[str, Any]:
        size = shift_size(self.here.X, self.there.X, shift, self.here.y, self.there.y, **self.sampling)
        self._kept(size, name)
        return {"shift": name, "alpha": size.alpha, "kl": size.kl, "chi_square": size.chi_square}

    def _arguments(self, model: str, at_site: Any) -> dict[str, Any]:
        own = self.subjects.models[model]
        # Predictions that were given in memory are for the audited rows alone.
        predictions = {} if at_site is own else {"target_predictions": at_site}
        rows = {"X": self.here.X, "y": self.here.y, "X_target": self.there.X, "y_target": self.there.y}
        return {"model": own, **rows, **predictions, **self.sampling, **self.scoring}

    def _risk(self, model: str, at_site: Any, name: str, shift: Shift) -> dict[str, Any]:
        risk = self._kept(target_risk(shift=shift, **self._arguments(model, at_site)), model, name)
        return {"model": model, "shift": name, **_interval(risk)}

    def _change(self, model: str, at_site: Any, shift: Shift) -> dict[str, Any]:
        change = self._kept(decompose(shift=shift, **self._arguments(model, at_site)), model)
        parts = {part: _interval(getattr(change, part)) for part in ("total", "covariate", "concept")}
        return {"model": model, "risk": change.target_risk, **parts}


def surprises(site: Result, curves: Sequence[Result], gates: Sequence[Result]) -> list[str]:
    """Say where a site's own labels show a risk that a passed gate, or every curve, seemed to rule out."""
    doubts = []
    for change in site["changes"]:
        own = [curve for curve in curves if curve["model"] == change["model"]]
        highest = max(math.inf if high is None else float(high) for curve in own for high in curve["high"])
        ceilings = [(highest, "the upper limit of every worst case here")] + [
            (gate["limit"], "the limit of a gate that passed")
            for gate in gates
            if (gate["model"], gate["quantity"], gate["verdict"]) == (change["model"], "risk", "pass")
        ]
        ceiling, meaning = min(ceilings)
        if change["risk"] - (change["total"]["estimate"] - change["total"]["low"]) > ceiling:
            doubts.append(
                f"{site['name']}: Its labels put the {words.measure(own[0]['loss'])} of {change['model']} at "
                f"{words.number(change['risk'])}, clearly above {words.number(ceiling)}, {meaning}. "
                "The site differs by more than was tested, or in another way."
            )
    return doubts


def _interval(result: Any) -> dict[str, float]:
    return {"estimate": result.estimate, "low": result.low, "high": result.high}
