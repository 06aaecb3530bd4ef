"""What the functions for an observed shift return."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

from stability.arrays import Floats
from stability.observed.diagnostics import WeightDiagnostics
from stability.plain import plain


@dataclass(frozen=True, repr=False)
class Printable:
    """A result that `report.observed` can describe, with the function that `_kind` names."""

    _kind: ClassVar[str]

    def to_dict(self) -> dict[str, Any]:
        """Return the result, without rows' weights or estimators, as values that strict JSON can hold."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        return plain(
            {name: part.to_dict() if isinstance(part, Printable) else part for name, part in values.items()}
        )

    def __repr__(self) -> str:
        from stability.report import observed

        return observed.text(self._kind, self.to_dict())


@dataclass(frozen=True, repr=False)
class TargetRisk(Printable):
    """A risk at the target, or a part of its change.

    Attributes
    ----------
    estimate, std_error : float
    low, high : float
        The interval to act on. It counts both samples, and the part of the target that is `unknown`.
    identified : tuple of float
        The range that the data would allow with no sampling error. It is one point if `unknown` is 0.
    unknown : float
        The share of the target for which the loss may be anywhere in its range: what the source does
        not cover, and what was clipped off the weights.
    method : str
        What was used, which is "clipped" where a heavy tail ruled out the weighting that was asked for.
    weights_from : str
        "classifier", "given", "confusion matrix" or "none".
    clipped_at : float or None
        The largest weight, if any was clipped.
    assumption : str
        What the result rests on.
    columns : list of str
        The columns by which the source was weighted.
    diagnostics : WeightDiagnostics
    warnings : tuple of str
    """

    _kind = "risk"

    quantity: str
    loss: str
    estimate: float
    std_error: float
    low: float
    high: float
    confidence_level: float
    identified: tuple[float, float]
    unknown: float
    source_risk: float
    method: str
    weights_from: str
    clipped_at: float | None
    assumption: str
    columns: list[str]
    n_source: int
    n_target: int
    diagnostics: WeightDiagnostics
    warnings: tuple[str, ...]
    weights: Floats = field(compare=False)


@dataclass(frozen=True, repr=False)
class Decomposition(Printable):
    """The change in risk from source to target, as `total = covariate + concept`.

    Attributes
    ----------
    total : TargetRisk
    covariate : TargetRisk
        The part from the distribution of the inputs, or of the shift's columns.
    concept : TargetRisk
        The part from P(Y | X), or from the law of everything else given the shift's columns.
    uncovered : float
        The share of the target outside the source. Its loss counts in the total, but cannot be given
        to either part, so both their intervals widen.
    """

    _kind = "decomposition"

    total: TargetRisk
    covariate: TargetRisk
    concept: TargetRisk
    source_risk: float
    target_risk: float
    uncovered: float
    warnings: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class ShiftSize(Printable):
    """The size of an observed change in P(W | Z).

    Attributes
    ----------
    alpha : float
        The smallest α whose `Subsample` allows the ratio found on the stated `share` of the target.
    kl, chi_square : float
        The radii at which `KL` and `ChiSquare` hold the shift, averaged over the target's Z.
    uncovered : float
        The share of the target with a W that the source lacks. If it is over `1 - share`, no set holds
        the shift: `alpha` is 1 and the radii are infinite.
    """

    _kind = "size"

    alpha: float
    kl: float
    chi_square: float
    share: float
    uncovered: float
    mutable: list[str]
    immutable: list[str]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Site:
    """A real site, as `Curve.plot` marks it: at its size, and at its risk if it has labels."""

    name: str
    size: float
    risk: float | None = None
    low: float | None = None
    high: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the site as values that strict JSON can hold."""
        return plain(self)
