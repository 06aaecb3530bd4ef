"""Every public feature. A case takes a workload, does its set-up, and returns the call to time."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import stability as st
from experiments.speed.workload import Workload, classifier
from stability import audit, bounds, distances, dro, observed

Call = Callable[[], object]
Case = Callable[[Workload], Call]

CHI_SQUARE = st.ChiSquare(0.1)
RADII = [0.05, 0.1, 0.2, 0.5]


@dataclass(frozen=True)
class Command:
    """A run of the command line in a new process, whose start-up counts. It returns its peak megabytes."""

    arguments: list[str]

    def __call__(self) -> float:
        command = [sys.executable, "-m", "experiments.speed.resident", *self.arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return float(done.stdout.split()[-1])


def evaluate(w: Workload, shift: st.Shift | None = None, **options: Any) -> Callable[[], st.Curve]:
    return partial(st.evaluate, *w.labelled, shift or w.conditional, **options)


def evaluate_all(w: Workload, **options: Any) -> Call:
    return evaluate(w, w.all_columns, **options)


def compare(w: Workload) -> Call:
    run = partial(st.compare, w.models, w.X, w.y, w.conditional)
    return lambda: run().to_dict()


def density_ratio(w: Workload, **options: Any) -> Call:
    return partial(st.DensityRatio(**options).fit, w.X, w.target[0])


def clustered(w: Workload) -> Call:
    rng = np.random.default_rng(0)
    return evaluate(w, groups=np.arange(len(w.y)) // 4, sample_weight=rng.uniform(0.5, 2, len(w.y)))


def read_curve(w: Workload) -> Call:
    curve = evaluate(w)()
    limit = float(curve.estimate.mean())
    return lambda: (curve.band(), curve.breaking_point(limit), curve.subsample(0.8), str(curve))


def plot(w: Workload) -> Call:
    from matplotlib.figure import Figure

    curve = evaluate(w)()
    return lambda: curve.plot(Figure().subplots()).figure.savefig(w.path("curve.png"))


def metric(name: str, w: Workload) -> Call:
    shift = st.Shift(w.mutable, [*w.immutable, st.TARGET])
    return partial(st.evaluate_metric, *w.labelled, shift, metric=name, cutoff=0.3)


def metric_with_free_label(w: Workload) -> Call:
    """Each size may need selectors of its own here, and the default 19 would take much of a pass."""
    within = st.Subsample(0.5)
    return partial(st.evaluate_metric, *w.labelled, w.conditional, metric="f1", cutoff=0.3, within=within)


def locate_sites(w: Workload) -> Call:
    return partial(observed.locate_sites, evaluate(w)(), *w.labelled, w.conditional, {"site": w.target})


def constrained(w: Workload) -> Call:
    mean = dro.MeanConstraint(w.X["x0"].to_numpy(), equals=0.0)
    return partial(dro.worst_case, w.losses, CHI_SQUARE, constraints=mean)


def coefficient_intervals(w: Workload) -> Call:
    model = dro.RobustLogisticRegression(CHI_SQUARE, l2=0.01).fit(w.complete, w.y)
    return partial(dro.coefficient_intervals, model, w.complete, w.y)


def distance(function: Callable[..., object], w: Workload) -> Call:
    return partial(function, w.X, w.target[0])


def bound(function: Callable[..., object], w: Workload) -> Call:
    model = list(w.models.values()) if function is bounds.pac_bayes else w.models["new"]
    return partial(function, model, w.X, w.y, w.target[0], y_target=w.target[1])


def evaluate_file(name: str, w: Workload) -> Command:
    shift = [*(f"--mutable={key}" for key in w.mutable), *(f"--immutable={key}" for key in w.immutable)]
    return Command(["evaluate", w.scored(name), "--target=y", "--prediction=p_new", *shift])


def render(w: Workload) -> Command:
    audit.run(w.audit(), out=w.folder)
    return Command(["render", w.path("report.json"), "--out", w.path("again.html")])


def functions(module: Any) -> dict[str, Callable[..., object]]:
    return {name: getattr(module, name) for name in module.__all__ if name.islower()}


CASES: dict[str, Case] = {
    "evaluate": evaluate_all,
    "evaluate, 5 columns in the shift": evaluate,
    "evaluate, no Z": lambda w: evaluate(w, w.marginal),
    "evaluate, Missing": lambda w: evaluate(w, st.Shift([st.Missing("x5")], ["x0", "x3", st.TARGET])),
    "evaluate, label shift": lambda w: evaluate(w, st.Shift.label()),
    "evaluate, concept shift": lambda w: evaluate(w, st.Shift.concept()),
    "evaluate, joint shift": lambda w: evaluate(w, st.Shift.joint()),
    "evaluate, KL": lambda w: evaluate(w, within=st.KL(RADII)),
    "evaluate, chi-square": lambda w: evaluate(w, within=st.ChiSquare(RADII)),
    "evaluate, total variation": lambda w: evaluate(w, within=st.TotalVariation(RADII)),
    "evaluate, groups and weights": clustered,
    "evaluate, population": lambda w: evaluate(w, population=w.target[0]),
    "worst_case_risk": lambda w: partial(st.worst_case_risk, w.X, w.losses, w.conditional),
    "Curve.band, breaking_point, subsample": read_curve,
    "Curve.explain": lambda w: partial(evaluate(w)().explain, 0.8),
    "Curve.plot": plot,
    "compare": compare,
    **{f"evaluate_metric, {name}, label held": partial(metric, name) for name in ("recall", "auc")},
    "evaluate_metric, f1, label free, one size": metric_with_free_label,
    "DensityRatio": density_ratio,
    "target_risk": lambda w: partial(st.target_risk, *w.labelled, w.target[0]),
    "decompose": lambda w: partial(st.decompose, *w.labelled, *w.target),
    "shift_size": lambda w: partial(st.shift_size, w.X, w.target[0], w.conditional),
    "locate_sites": locate_sites,
    "ImportanceWeighted": lambda w: partial(
        st.ImportanceWeighted(classifier()).fit, w.X, w.y, X_target=w.target[0]
    ),
    "importance_weighted_cv": lambda w: partial(
        st.importance_weighted_cv, classifier(5), w.X, w.y, w.target[0]
    ),
    "dro.worst_case": lambda w: partial(dro.worst_case, w.losses, st.KL(0.1)),
    "dro.worst_case, Renyi": lambda w: partial(dro.worst_case, w.losses, st.Renyi(3, 0.1)),
    "dro.worst_case, a mean held": constrained,
    "dro.RobustLogisticRegression": lambda w: partial(
        dro.RobustLogisticRegression(CHI_SQUARE, l2=0.01).fit, w.complete, w.y
    ),
    "dro.RobustLinearSVC": lambda w: partial(dro.RobustLinearSVC(CHI_SQUARE).fit, w.complete, w.y),
    "dro.RobustLinearRegression": lambda w: partial(
        dro.RobustLinearRegression(CHI_SQUARE, l2=0.01).fit, w.complete, w.losses
    ),
    "dro.RobustLGBMClassifier": lambda w: partial(dro.RobustLGBMClassifier(CHI_SQUARE).fit, w.X, w.y),
    "dro.RobustLGBMRegressor": lambda w: partial(dro.RobustLGBMRegressor(CHI_SQUARE).fit, w.X, w.losses),
    "dro.coefficient_intervals": coefficient_intervals,
    "dro.WorstCaseScorer": lambda w: partial(dro.WorstCaseScorer(CHI_SQUARE), *w.labelled),
    **{f"distances.{name}": partial(distance, call) for name, call in functions(distances).items()},
    **{f"bounds.{name}": partial(bound, call) for name, call in functions(bounds).items()},
    "audit.run": lambda w: partial(audit.run, w.audit()),
    "stability evaluate, CSV": partial(evaluate_file, "scored.csv"),
    "stability evaluate, Parquet": partial(evaluate_file, "scored.parquet"),
    "stability init": lambda w: Command(
        ["init", w.scored("scored.csv"), "--target=y", "--force", "--out", w.path("new.toml")]
    ),
    "stability run": lambda w: Command(["run", w.audit(), "--out", w.path("report")]),
    "stability render": render,
}
# These also run at a million rows and at 200 columns.
HEADLINE = ("evaluate", "compare", "DensityRatio")
