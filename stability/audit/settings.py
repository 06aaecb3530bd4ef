"""An audit's keys, and every check that needs no data."""

from __future__ import annotations

from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from stability.audit.places import at
from stability.errors import InputError, suggestion
from stability.shifts import TARGET, Missing, Shift

MOST_ENTRIES = 50
MOST_GATES = 1000
LOSSES = ("brier", "zero_one", "log_loss", "squared_error", "absolute_error")
METRICS = ("recall", "specificity", "precision", "npv", "f1", "accuracy", "auc")
PRESETS = ("covariate", "label", "concept", "joint")
LIMITS = {"max_risk": "risk", "min_value": "metric", "max_difference": "difference", "max_regret": "regret"}


def _check_known(name: str | None, known: Collection[str], noun: str) -> None:
    if name not in known:
        raise InputError(f"There is no {noun} {name!r}. {suggestion(name, known)}")


def _one_of(known: tuple[str, ...], noun: str) -> AfterValidator:
    def checked(name: str) -> str:
        _check_known(name, known, noun)
        return name

    return AfterValidator(checked)


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


def _column(column: Any) -> Any:
    if isinstance(column, dict):
        for key in column:
            _check_known(key, ["missing"], "key")
    if not isinstance(column.get("missing") if isinstance(column, dict) else column, str):
        raise ValueError(f'A column is a name in quotes, or {{ missing = "name" }}, not {column!r}.')
    return column


def _prediction(columns: Any) -> Any:
    if columns is None:
        return None
    names = list(columns.values()) if isinstance(columns, dict) else _listed(columns)
    if not all(isinstance(name, str) for name in names) or len(names) < 1 + (not isinstance(columns, str)):
        raise ValueError(
            'Give the name of a column, or one for each class: { cat = "p_cat", dog = "p_dog" }.'
        )
    return columns


def _class(label: Any) -> Any:
    if not isinstance(label, str | int | float | None):
        raise ValueError(f"A class is text, a number or a boolean, not {label!r}.")
    return label


Columns = Annotated[list[Annotated[Any, AfterValidator(_column)]], BeforeValidator(_listed)]
Finite = Annotated[float, Field(allow_inf_nan=False)]
Alpha = Annotated[Finite, Field(ge=0, lt=1)]
Radius = Annotated[Finite, Field(ge=0)]
Range = Annotated[list[float], Field(min_length=2, max_length=2), BeforeValidator(_listed)]
Metric = Annotated[str, _one_of(METRICS, "metric")]


class Section(BaseModel):
    # Strict, so that `max_risk = true` is a mistake and not a limit of 1.
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)

    def _only(self, *keys: str) -> str:
        given = [key for key in keys if getattr(self, key) not in (None, [])]
        if len(given) != 1:
            raise ValueError(f"Give exactly one of {', '.join(keys)}.")
        return given[0]


class ModelSettings(Section):
    prediction: Annotated[Any, AfterValidator(_prediction)] = None
    file: str | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> ModelSettings:
        self._only("prediction", "file")
        return self

    @property
    def columns(self) -> list[str]:
        if isinstance(self.prediction, dict):
            return list(self.prediction.values())
        return [] if self.prediction is None else _listed(self.prediction)


class ShiftSettings(Section):
    mutable: Columns = []
    immutable: Columns = []
    preset: Annotated[str, _one_of(PRESETS, "preset")] | None = None

    @model_validator(mode="after")
    def _is_a_shift(self) -> ShiftSettings:
        if self._only("mutable", "preset") == "preset" and self.immutable:
            raise ValueError("A preset takes no immutable columns. List the mutable ones in its place.")
        self.build(None)
        return self

    @property
    def columns(self) -> list[str]:
        return [name if isinstance(name, str) else name["missing"] for name in self.mutable + self.immutable]

    def build(self, target: str | None) -> Shift:
        if self.preset:
            return getattr(Shift, self.preset)()

        def key(column: Any) -> Any:
            if isinstance(column, dict):
                return Missing(column["missing"])
            return TARGET if column == target else column

        return Shift([key(column) for column in self.mutable], [key(column) for column in self.immutable])


class SetSettings(Section):
    kind: str | None = None
    alpha: Annotated[list[Alpha], BeforeValidator(_listed)] = []
    radius: Annotated[list[Radius], BeforeValidator(_listed)] = []
    k: Finite | None = None
    order: Finite | None = None


class GateSettings(Section):
    model: str
    shift: str
    set: str | None = None
    alpha: Alpha | None = None
    radius: Radius | None = None
    max_risk: Finite | None = None
    metric: Metric | None = None
    min_value: Annotated[float, Field(ge=0, le=1)] | None = None
    against: str | None = None
    max_difference: Finite | None = None
    max_regret: Finite | None = None

    @model_validator(mode="after")
    def _is_one_gate(self) -> GateSettings:
        self._only("alpha", "radius")
        if (self.metric is not None) != (self.quantity == "metric"):
            raise ValueError("A gate on a metric needs both metric and min_value, and no other limit.")
        if (self.against is not None) != (self.quantity in ("difference", "regret")):
            raise ValueError("A gate between models needs against, with max_difference or max_regret.")
        if self.against == self.model:
            raise ValueError("The gate holds a model against itself, so it could never show a difference.")
        if self.metric == "auc":
            raise ValueError("AUC is found on a bad case and not a proven worst, so it cannot pass a gate.")
        return self

    @property
    def quantity(self) -> str:
        return LIMITS[self._only(*LIMITS)]

    @property
    def limit(self) -> float:
        return float(getattr(self, self._only(*LIMITS)))

    @property
    def size(self) -> float:
        return float(getattr(self, self._only("alpha", "radius")))


class SiteSettings(Section):
    data: str


class Settings(Section):
    """A whole audit file. Data, models and sites that are in memory are left out."""

    format_version: Literal[1] = 1
    title: str = "Stability audit"
    data: str | None = None
    target: str
    loss: Annotated[str, _one_of(LOSSES, "loss")] | None = None
    loss_range: Range | None = None
    metrics: Annotated[list[Metric], BeforeValidator(_listed)] = []
    pos_label: Annotated[Any, AfterValidator(_class)] = None
    cutoff: Finite = 0.5
    groups: str | None = None
    weights: str | None = None
    population: str | None = None
    categorical: Annotated[list[str], BeforeValidator(_listed)] = []
    confidence_level: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    repeats: Annotated[int, Field(ge=1, le=100)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    explain: bool = True
    min_rows: Annotated[int, Field(ge=20)] = 20
    models: dict[str, ModelSettings] = Field({}, max_length=MOST_ENTRIES)
    shifts: dict[str, ShiftSettings] = Field(min_length=1, max_length=MOST_ENTRIES)
    sets: dict[str, SetSettings] = Field({}, max_length=MOST_ENTRIES)
    sites: dict[str, SiteSettings] = Field({}, max_length=MOST_ENTRIES)
    gates: list[GateSettings] = Field([], max_length=MOST_GATES)

    def check_names(self, models: Collection[str], sites: Collection[str] = ()) -> None:
        """Check what each entry refers to, given the names of all models and sites, those in memory too."""
        if self.population is not None:
            if not sites:
                raise InputError("population: It names a site, and there is none. Add one under [sites].")
            _check_known(self.population, sites, "site")
        if not models:
            raise InputError("The audit has no model. Add one under [models].")
        for name, model in self.models.items():
            if self.target in model.columns:
                raise InputError(f"models.{name}: The prediction {self.target!r} is the target itself.")
        for name, shift in self.shifts.items():
            if {"missing": self.target} in shift.mutable + shift.immutable:
                raise InputError(f"shifts.{name}: The target {self.target!r} may never be missing.")
            if self.population is not None and not shift.build(self.target).immutable:
                raise InputError(f"shifts.{name}: With population, name the case mix as immutable columns.")
        for number, gate in enumerate(self.gates, 1):
            with at(f"gates[{number}]"):
                _check_known(gate.shift, self.shifts, "shift")
                _check_known(gate.model, models, "model")
                _check_known(gate.model if gate.against is None else gate.against, models, "model")

    @property
    def shift_columns(self) -> list[str]:
        return list(dict.fromkeys(name for shift in self.shifts.values() for name in shift.columns))

    @property
    def prediction_columns(self) -> list[str]:
        return list(dict.fromkeys(name for model in self.models.values() for name in model.columns))
