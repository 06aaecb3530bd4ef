"""The worst-case risk of one model."""

from __future__ import annotations

from typing import Any

from stability.errors import warn
from stability.inputs.batches import Request
from stability.sets import UncertaintySet
from stability.shifts import Shift
from stability.worst_case.curve import Curve, Subject
from stability.worst_case.question import Question
from stability.worst_case.risk import Risk
from stability.worst_case.settings import LEARNING_ROWS, Settings
from stability.worst_case.study import Study

ONLY = Question("model", "shift")


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    shift: Shift,
    *,
    loss: Any = None,
    within: UncertaintySet | None = None,
    population: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    loss_range: tuple[float, float] | None = None,
    pos_label: Any = None,
    cutoff: float = 0.5,
    learner: Any = None,
    folds: int | None = None,
    repeats: int = 1,
    learning_rows: int = LEARNING_ROWS,
    confidence_level: float = 0.95,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Curve:
    """Estimate a fitted model's worst-case risk over every shift in a set.

    The risk is sup E[L·μ(W, Z)] over likelihood ratios L in the set with E[L | Z] = 1, where μ is
    the expected loss given the mutable columns W and the immutable columns Z. It is estimated by
    the mean of a cross-fitted, debiased score, after Subbaswamy, Adams and Saria (2021).

    Parameters
    ----------
    model : estimator, LightGBM booster, callable or predictions
        A model that was not fitted on these rows. Predictions may be a column's name.
    X : DataFrame or array
        The evaluation rows: pandas, polars, pyarrow, NumPy or Dask. It may hold extra columns.
    y : array or column name
        The labels.
    shift : Shift
        What may change, and what must not.
    loss : str or callable, optional
        "brier", "zero_one", "log_loss", "squared_error", "absolute_error", or a function
        `(y, prediction) -> loss per row`. By default "brier" for probabilities, "zero_one" for
        labels and "squared_error" for regression.
    within : set, default Subsample()
        How far the distribution may move, at one size or several.
    population : DataFrame, optional
        Rows of another site, whose distribution of Z replaces that of X; a tuple `(X, y)` where the
        label is immutable. The curve's weights and diagnostics keep the case mix of X.
    groups : array or column name, optional
        Rows that belong together, such as a patient's. They share a fold and count as one unit.
    sample_weight : array or column name, optional
        How much of the population each row stands for.
    loss_range : (float, float), optional
        The lowest and highest possible loss. It is known for the named bounded losses.
    pos_label, cutoff
        The class that a single score is for, and the score above which it is predicted.
    learner : scikit-learn regressor, optional
        Learns μ from numeric features, in place of the default learner. The upper limit still
        allows for any worse case that the default finds.
    folds : int, optional
        The number of folds for cross-fitting: by default 5, and 4 from 20,000 rows on.
    repeats : int, default 1
        How many random splits to average over.
    learning_rows : int, default 500,000
        With more rows than this, the learners see a random sample of about this size. All are scored.
    confidence_level : float, default 0.95
        The level of `low` and `high`.
    random_state : int, default 0
        The seed of the folds and the learners.
    n_jobs : int, optional
        The number of joblib workers. The numbers do not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default one shows on a terminal when the work is long.

    Returns
    -------
    Curve
        The risk at each size, with its interval.

    Examples
    --------
    >>> import numpy as np, stability as st
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(2000, 2))
    >>> y = np.exp(X[:, 0] / 2) * rng.normal(size=2000)
    >>> curve = st.evaluate(np.zeros(2000), X, y, st.Shift(mutable=[0]), within=st.Subsample([0, 0.8]))
    >>> bool(curve.low[1] > curve.high[0])
    True
    """
    scoring = {"loss": loss, "pos_label": pos_label, "cutoff": cutoff, "loss_range": loss_range}
    request = Request(X, y, {ONLY.model: model}, {ONLY.shift: shift}, scoring, False, groups, sample_weight)
    settings = Settings.of(
        within,
        learner=learner,
        folds=folds,
        repeats=repeats,
        learning_rows=learning_rows,
        confidence_level=confidence_level,
        random_state=random_state,
        n_jobs=n_jobs,
        progress=progress,
    )
    curve = _only_curve(Study(request, settings, population))
    warn(curve.warnings)
    return curve


def worst_case_risk(
    X: Any,
    losses: Any,
    shift: Shift,
    *,
    y: Any = None,
    within: UncertaintySet | None = None,
    population: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    loss_range: tuple[float, float] | None = None,
    **options: Any,
) -> Curve:
    """Estimate the worst-case mean of any per-row losses, and so the risk of any kind of model.

    Where you have the model or its predictions, use `evaluate`. Losses alone cannot show the fine
    detail of trees or a network, so with most of its inputs mutable this interval can fall far short.

    Parameters
    ----------
    X : DataFrame or array
        The evaluation rows.
    losses : array or column name
        Each row's loss. Losses that are all 0 or 1 are taken to have the range (0, 1).
    shift : Shift
        What may change, and what must not.
    y : array or column name, optional
        The labels, which only a shift that names `TARGET` needs.
    within, population, groups, sample_weight, loss_range, **options
        As in `evaluate`, whose options from `learner` on all apply.

    Returns
    -------
    Curve
        The risk at each size, with its interval.
    """
    scoring = {"loss_range": loss_range}
    request = Request(X, y, {ONLY.model: losses}, {ONLY.shift: shift}, scoring, True, groups, sample_weight)
    curve = _only_curve(Study(request, Settings.of(within, **options), population))
    warn(curve.warnings)
    return curve


def _only_curve(study: Study) -> Curve:
    (risk,) = Risk.of(study, [ONLY])
    return Curve(study, ONLY, Subject(ONLY.losses(study.source.sample).name), risk)
