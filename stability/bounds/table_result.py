"""Several bounds, beside the risks that they are measured against."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from stability.bounds.result import Bound
from stability.plain import plain

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Reference:
    """What the bounds on one loss are measured against.

    Attributes
    ----------
    loss : str
    source_risk : float
    estimate, low, high : float
        From `target_risk`, which assumes covariate shift and uses no target label.
    labelled_risk : float or None
        The mean loss on the labelled target rows.
    """

    loss: str
    source_risk: float
    estimate: float
    low: float
    high: float
    labelled_risk: float | None


@dataclass(frozen=True)
class BoundTable:
    """Bounds by name, a reference for each loss, and the reason for each bound that was left out."""

    bounds: dict[str, Bound]
    references: tuple[Reference, ...]
    skipped: dict[str, str]
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return strict JSON. The warnings of `target_risk` can quote the data, so they are only counted."""
        own = dict.fromkeys(doubt for bound in self.bounds.values() for doubt in bound.warnings)
        others = sum(doubt not in own for doubt in self.warnings)
        notice = (
            f"Warnings about target_risk, left out as they may quote the data: {others}. Print the table."
        )
        return {
            "bounds": {name: bound.to_dict() for name, bound in self.bounds.items()},
            "references": plain(self.references),
            "skipped": self.skipped,
            "warnings": [*own, notice] if others else list(own),
        }

    def to_frame(self) -> pd.DataFrame:
        """Return the risks and then the bounds for each loss, one to a row."""
        import pandas as pd

        rows: list[dict[str, Any]] = []
        for reference in self.references:
            risks = [
                ("source risk", "measured", reference.source_risk, {}),
                (
                    "target_risk",
                    "estimate",
                    reference.estimate,
                    {"low": reference.low, "high": reference.high},
                ),
                ("labelled target risk", "measured", reference.labelled_risk, {}),
            ]
            risks += [
                (f"{bound.name} bound", bound.kind, bound.value, {"vacuous": bound.vacuous})
                for bound in self.bounds.values()
                if bound.loss == reference.loss
            ]
            rows += [
                {"loss": reference.loss, "quantity": name, "kind": kind, "value": value, **rest}
                for name, kind, value, rest in risks
                if value is not None
            ]
        return pd.DataFrame(rows, columns=["loss", "quantity", "kind", "value", "low", "high", "vacuous"])

    def __str__(self) -> str:
        lines = [
            self.to_frame().to_string(index=False, na_rep="", float_format="{:.3g}".format),
            *(f"Left out {name}: {reason}" for name, reason in self.skipped.items()),
            *(f"Warning: {doubt}" for doubt in self.warnings),
        ]
        return "\n".join(lines)
