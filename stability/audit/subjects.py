"""An audit's rows, models and shifts, read and checked."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stability.audit import provenance
from stability.audit.places import at
from stability.audit.rows import Rows, predictions, read_rows
from stability.audit.settings import LOSSES, Settings
from stability.errors import InputError
from stability.inputs.model_files import load_model
from stability.inputs.models import input_names, is_estimator
from stability.shifts import TARGET


class Subjects:
    """`sources` holds a path or an object for each role and name: the data, each model and each site."""

    def __init__(
        self,
        settings: Settings,
        sources: Mapping[tuple[str, str | None], Any],
        *,
        allow_pickle: bool,
        n_jobs: int | None,
        progress: bool | None,
    ) -> None:
        self.settings = settings
        self._sources = sources
        self.shifts = {name: shift.build(settings.target) for name, shift in settings.shifts.items()}
        self._given = {
            str(name): load_model(source, allow_pickle=allow_pickle) if isinstance(source, Path) else source
            for (role, name), source in sources.items()
            if role == "model"
        }
        self._fitted = {
            name: model for name, model in self._given.items() if callable(model) or is_estimator(model)
        }
        self._inputs = [input_names(model) for model in self._fitted.values()]
        self.features = [name for names in self._inputs for name in names or ()]

        extras = [name for name in (settings.groups, settings.weights) if name is not None]
        needed = [settings.target, *settings.prediction_columns, *settings.shift_columns, *extras]
        self.rows = self._read("data", None, needed + settings.categorical)
        at_sites = [name for name in settings.shift_columns if name != settings.target]
        self.sites = {str(name): self._read(role, name, at_sites) for role, name in sources if role == "site"}
        with at(self.place("data")):
            self.models = self.models_for(self.rows) | self._given

        shared = {
            "pos_label": settings.pos_label,
            "cutoff": settings.cutoff,
            "groups": settings.groups,
            "sample_weight": settings.weights,
            "population": None if settings.population is None else self._population(settings.population),
            "folds": settings.folds,
            "repeats": settings.repeats,
            "confidence_level": settings.confidence_level,
            "random_state": settings.seed,
            "n_jobs": n_jobs,
            "progress": progress,
        }
        self.options = {key: value for key, value in shared.items() if value is not None}
        self.loss_options = {"loss": settings.loss, "loss_range": settings.loss_range, **self.options}

    def _population(self, name: str) -> Any:
        site = self.sites[name]
        if site.y is None and any(TARGET in shift.immutable for shift in self.shifts.values()):
            raise InputError(
                f"population: A shift holds {self.settings.target!r} fixed, so it is a part of the case mix, "
                f"but the site {name!r} has no such column."
            )
        return site.X if site.y is None else (site.X, site.y)

    @property
    def names(self) -> list[object]:
        """The names that a report may quote."""
        return [*self.rows.frame.columns, *self.models, *self.shifts, *self.sites, *LOSSES]

    def place(self, role: str, name: str | None = None) -> object:
        source = self._sources[role, name]
        return source if isinstance(source, Path) else name

    def fingerprint(self, role: str, name: str | None) -> str | None:
        if isinstance(self._sources[role, name], Path):
            return provenance.file_hash(self._sources[role, name])
        if role == "model":
            return None
        return provenance.frame_hash((self.rows if name is None else self.sites[name]).frame)

    def models_for(self, rows: Rows) -> dict[str, Any]:
        """Return, in the audit's order, each model that can predict or has its predictions in the rows."""
        models = {}
        for name, model in self.settings.models.items():
            if name in self._fitted:
                models[name] = self._fitted[name]
            elif set(model.columns) <= set(rows.frame.columns):
                models[name] = predictions(model, rows)
        return models | self._fitted

    def _read(self, role: str, name: str | None, needed: list[str]) -> Rows:
        # Columns that no one names are needed where they stand for a model's inputs, or may be them:
        # LightGBM spells a space in a name as an underscore.
        keep_all = any(names is None or "_" in "".join(names) for names in self._inputs) or any(
            shift.preset not in (None, "label") for shift in self.settings.shifts.values()
        )
        with at(self.place(role, name)):
            return read_rows(self._sources[role, name], needed, self.features, self.settings, keep_all)
