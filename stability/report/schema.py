"""Version 1 of report.json. A later release may add keys, and must still open every earlier report."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from stability.report.verdict import overall

FORMAT_VERSION = 1

Number = float | Literal["inf", "-inf"] | None
Fraction = Annotated[float, Field(ge=0, le=1 + 1e-6)]
Outcome = Literal["pass", "fail", "inconclusive"]


class Part(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False, defer_build=True)

    def _check_lengths(self, length: int, *keys: str) -> None:
        for key in keys:
            if len(getattr(self, key)) != length:
                raise ValueError(f"{key!r} should have {length} entries.")


class Interval(Part):
    """An estimate, and the interval to act on."""

    estimate: Number
    low: Number
    high: Number


class SetFamily(Part):
    """How far the population may change. Sizes are alphas for a subsample, and otherwise radii."""

    kind: str

    @model_validator(mode="after")
    def _has_its_parameter(self) -> SetFamily:
        parameter = {"cressie_read": "k", "renyi": "order"}.get(self.kind)
        if parameter and not isinstance(getattr(self, parameter, None), int | float):
            raise ValueError(f"A {self.kind} set needs a number {parameter!r}.")
        return self


class ShiftColumns(Part):
    """The columns that may shift, and those that are held fixed."""

    mutable: list[str]
    immutable: list[str]


class Diagnostics(Part):
    """Checks on a curve. Each list has one entry for each size."""

    explained_variance: Number = None
    effective_sample_size: list[Number] | None = None
    imbalance: list[Number] | None = None
    constant_risk: list[Number] | None = None


class Curve(ShiftColumns):
    """A worst-case value against the size of the set."""

    model: str
    against: str | None = None
    shift: str
    loss: str
    quantity: Literal["risk", "metric", "difference", "regret"]
    set: SetFamily
    n: int
    confidence_level: Fraction
    sizes: list[float] = Field(min_length=1)
    estimate: list[Number]
    std_error: list[Number]
    low: list[Number]
    high: list[Number]
    unshifted: Interval
    diagnostics: Diagnostics | None = None
    note: str | None = None
    warnings: list[str] = []

    @model_validator(mode="after")
    def _has_a_value_for_each_size(self) -> Curve:
        self._check_lengths(len(self.sizes), "estimate", "std_error", "low", "high")
        if self.diagnostics:
            lists = ("effective_sample_size", "imbalance", "constant_risk")
            given = [key for key in lists if getattr(self.diagnostics, key) is not None]
            self.diagnostics._check_lengths(len(self.sizes), *given)
        return self


class Ranking(Part):
    """Which models are shown to be better at one size, allowing for the number of comparisons."""

    shift: str
    set: SetFamily
    size: float
    best: str | None
    better: list[tuple[str, str]]


class Reversal(Part):
    """`first` is better at the size `after`, and `second` at the size `before`."""

    shift: str
    set: SetFamily
    first: str
    second: str
    size: float
    after: float
    before: float


class Gate(Interval):
    """A limit, the value that was held against it, and the verdict."""

    verdict: Outcome
    quantity: Literal["risk", "metric", "difference", "regret"]
    model: str
    against: str | None = None
    shift: str
    loss: str
    set: SetFamily
    size: float
    limit: float
    confidence_level: Fraction
    n: int
    rows_needed: int | None
    at_population: bool = False


class Rule(Part):
    """A group of rows with high risk, measured on rows that did not choose it."""

    text: str
    share: Fraction
    worst_case_share: Number
    usual_risk: Number
    risk: Number
    low: Number
    high: Number
    rows: int


class ColumnProfile(Part):
    """One column's distribution in all rows and in the worst case."""

    column: str
    role: Literal["mutable", "immutable"]
    distance: float
    levels: list[str]
    overall: list[Fraction]
    worst_case: list[Fraction]

    @model_validator(mode="after")
    def _has_a_share_for_each_level(self) -> ColumnProfile:
        self._check_lengths(len(self.levels), "overall", "worst_case")
        return self


class Explanation(Part):
    """Who is in one model's worst case."""

    model: str
    shift: str
    set: SetFamily
    size: float
    quantity: str
    summary: str
    stable: bool
    min_rows: int
    rules: list[Rule]
    profile: list[ColumnProfile]
    importance: dict[str, float]


class Distance(Part):
    """A distance between the audited rows and a site's, with a p-value for no shift."""

    name: str
    estimate: Number
    no_shift: Number
    p_value: Number
    is_lower_bound: bool


class SiteShift(Part):
    """The smallest sets that hold a site, along one of the audit's shifts."""

    shift: str
    alpha: Number
    kl: Number
    chi_square: Number


class SiteRisk(Interval):
    """A model's risk at a site, if the site differs only in the columns of one shift."""

    model: str
    shift: str


class SiteChange(Part):
    """A labelled site's change in risk, split into the part from the compared columns and the rest."""

    model: str
    risk: Number = None
    total: Interval
    covariate: Interval
    concept: Interval


class Site(Part):
    """A shift that has been observed."""

    name: str
    n: int
    compared: list[str]
    distances: list[Distance]
    columns: list[Distance]
    shifts: list[SiteShift]
    risks: list[SiteRisk]
    changes: list[SiteChange]


class Source(Part):
    """One input. `file` is null for data or a model in memory."""

    role: Literal["data", "model", "site"]
    name: str | None
    file: str | None
    sha256: str | None


class Provenance(Part):
    """What it takes to get the same numbers again."""

    data_sha256: str
    inputs: list[Source]
    settings: dict[str, Any]
    seed: int
    versions: dict[str, str]


class Report(Part):
    """The result of `stability run`, or of `stability evaluate --json`. Infinity is the string "inf"."""

    format_version: Literal[1]
    title: str
    verdict: Outcome | None
    min_rows: int
    shifts: dict[str, ShiftColumns]
    curves: list[Curve] = Field(min_length=1)
    metrics: list[Curve]
    differences: list[Curve]
    rankings: list[Ranking]
    reversals: list[Reversal]
    explanations: list[Explanation]
    sites: list[Site]
    gates: list[Gate]
    warnings: list[str]
    provenance: Provenance

    @model_validator(mode="after")
    def _is_consistent(self) -> Report:
        if self.verdict != overall([gate.verdict for gate in self.gates]):
            raise ValueError("The verdict does not follow from those of the gates.")
        sizes: dict[str, list[float]] = {}
        for curve in self.curves + self.metrics + self.differences:
            if sizes.setdefault(repr(curve.set), curve.sizes) != curve.sizes:
                raise ValueError("Curves under the same set should have the same sizes.")
        return self
