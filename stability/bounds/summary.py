"""Every bound that applies, beside the direct estimate of the target risk."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from stability.bounds.disagreement import discrepancy, h_delta_h
from stability.bounds.problem import NotApplicable, Problem, split_model
from stability.bounds.result import Bound
from stability.bounds.smoothness import mmd, wasserstein
from stability.bounds.variation import total_variation
from stability.bounds.voting import pac_bayes, shares, vote_share
from stability.checks import check_choice
from stability.errors import InputError, warn
from stability.observed import target_risk
from stability.plain import plain
from stability.shifts import Shift

if TYPE_CHECKING:
    import pandas as pd

BOUNDS: dict[str, Callable[..., Bound]] = {
    bound.__name__: bound for bound in (total_variation, h_delta_h, discrepancy, wasserstein, mmd, pac_bayes)
}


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


def table(
    model: Any,
    X: Any,
    y: Any,
    X_target: Any,
    *,
    y_target: Any = None,
    lambda_: Mapping[str, float] | None = None,
    delta: float = 0.05,
    loss: Any = None,
    voters: Sequence[Any] | None = None,
    **options: Any,
) -> BoundTable:
    """Put every bound that applies beside `target_risk` and the risk on labelled target rows.

    Parameters
    ----------
    model, X, y, X_target, y_target, delta, **options
        As in `total_variation`. Each certificate has its own δ, and `target_risk` has level 1 − δ.
    lambda_ : dict, optional
        λ by the name of the bound's function, since it means something else in each.
    loss : str or callable, optional
        Keeps the bounds that hold for this loss. By default, the Wasserstein and MMD bounds take absolute
        error, and the others 0–1 loss for a classifier and squared error for a regression.
    voters : list, optional
        Equally weighted classifiers for `pac_bayes`, whose row bounds their Gibbs risk.

    Returns
    -------
    BoundTable
    """
    if not isinstance(lambda_, Mapping | None):
        raise InputError("λ differs from bound to bound. Pass lambda_ by name, as in {'total_variation': 0}.")
    lambda_ = lambda_ or {}
    for name in lambda_:
        check_choice("lambda_", name, BOUNDS)

    def problem_for(subject: Any, its_loss: Any) -> Problem:
        return Problem(subject, X, y, X_target, y_target, None, delta, its_loss, **options)

    main_loss = loss or (
        "squared_error" if problem_for(model, None).losses.name == "squared_error" else "zero_one"
    )
    main = problem_for(model, main_loss)
    bounds, skipped = {}, {}
    for name, compute in BOUNDS.items():
        if compute is pac_bayes and voters is None:
            skipped[name] = "It needs voters."
            continue
        own_loss = loss if compute in (wasserstein, mmd, pac_bayes) else main_loss
        try:
            bounds[name] = compute(
                voters if compute is pac_bayes else model,
                X,
                y,
                X_target,
                y_target=y_target,
                lambda_=lambda_.get(name),
                delta=delta,
                loss=own_loss,
                **options,
            )
        except (NotApplicable, ImportError) as error:
            skipped[name] = str(error)

    doubts: list[str] = []
    references = [_reference(main, doubts)]
    if main_loss != "absolute_error" and bounds.keys() & {"wasserstein", "mmd"}:
        references.append(_reference(problem_for(model, "absolute_error"), doubts))
    if voters and "pac_bayes" in bounds:
        references.append(
            _gibbs_reference(problem_for(voters[0], "zero_one"), voters, bounds["pac_bayes"], doubts)
        )
    warn(main.doubts)
    doubts += [*main.doubts, *(doubt for bound in bounds.values() for doubt in bound.warnings)]
    return BoundTable(bounds, tuple(references), skipped, tuple(dict.fromkeys(doubts)))


def _reference(problem: Problem, doubts: list[str]) -> Reference:
    labelled_risk = float(problem.labelled_losses.mean()) if len(problem.labelled) else None
    interval = _target_risk(problem, split_model(problem.model)[0], problem.y, problem.scoring, doubts)
    return Reference(problem.losses.name, float(problem.losses.values.mean()), *interval, labelled_risk)


def _gibbs_reference(problem: Problem, voters: Sequence[Any], bound: Bound, doubts: list[str]) -> Reference:
    share, actual = vote_share(problem, voters, shares(None, len(voters), "prior"), target=False)
    # The Gibbs risk is the absolute error of the share of the votes.
    scoring = {"loss": "absolute_error", "loss_range": (0, 1)}
    interval = _target_risk(problem, share, actual.astype(int), scoring, doubts)
    return Reference(bound.loss, bound.terms["source_risk"], *interval, bound.labelled_risk)


def _target_risk(
    problem: Problem, model: Any, y: Any, scoring: dict[str, Any], doubts: list[str]
) -> tuple[float, float, float]:
    risk = target_risk(
        model,
        problem.source.frame.native,
        y,
        problem.target.native,
        shift=Shift(mutable=list(problem.keys)),
        confidence_level=1 - problem.delta,
        random_state=problem.random_state,
        **scoring,
    )
    doubts += risk.warnings
    return risk.estimate, risk.low, risk.high
