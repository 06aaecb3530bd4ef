"""Coverage on fitted trees, forests and networks, given as models, predictions or losses.

python -m experiments.model_coverage [RUNS [ROWS]]

RUNS is for each model, so by default a question has 100 runs or more in each family.
"""

from __future__ import annotations

import sys
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import stability as st
from experiments.baseline import ALPHAS, ROWS, Z
from experiments.designs.fitted import FITTED
from experiments.study import save, summarise

RECALL = "recall, all inputs"
RECALL_ALPHAS = [0.03, 0.06, 0.12]


def study(family: str, name: str, question: str, runs: int, rows: int) -> pd.DataFrame:
    warnings.simplefilter("ignore")
    task = FITTED[family][name]
    if question == RECALL:
        shift, truth, spread = task.shifts()["all inputs"], task.lowest_recall(RECALL_ALPHAS), np.zeros(3)
        evaluate = partial(st.evaluate_metric, within=st.Subsample(RECALL_ALPHAS))
    else:
        shift = task.shifts()[question]
        truth, spread = task.truth(shift, ALPHAS)
        evaluate = partial(st.evaluate, loss=task.loss, within=st.Subsample(ALPHAS))
    # Where every row of the worst case is an error, the oracle has no width to compare with.
    width = np.where(spread > 1e-6, 2 * Z * spread / np.sqrt(rows), np.nan)
    # The model itself tells no more than its predictions, unless the prediction can be a feature.
    is_feature = set(task.names) <= {*shift.mutable, *shift.immutable}
    ways, curves = ["predictions", "model", "losses"][: 1 + is_feature + (question == "all inputs")], []
    for given, seed in product(ways, range(runs)):
        X, y = task.sample(rows, seed)
        if given == "losses":
            curve = st.worst_case_risk(
                X, task.losses(X, y), shift, within=st.Subsample(ALPHAS), random_state=seed
            )
        else:
            curve = evaluate(
                task.model if given == "model" else task.predict(X), X, y, shift, random_state=seed
            )
        curves.append(curve.to_frame().assign(given=given, truth=truth.round(12), oracle_width=width))
    return pd.concat(curves).assign(family=family, model=name, question=question)


def main(runs: str = "20", rows: str = str(ROWS)) -> None:
    cases = [
        (family, name, question, int(runs), int(rows))
        for family, tasks in FITTED.items()
        for name, task in tasks.items()
        for question in [*task.shifts(), *[RECALL] * (task.loss == "zero_one")]
    ]
    studies = Parallel(-1, batch_size=1)(delayed(study)(*case) for case in cases)
    cells = summarise(pd.concat(studies), ["family", "model", "question", "given", "size"])
    save(cells, "model_coverage" if int(rows) == ROWS else f"model_coverage_{rows}")


if __name__ == "__main__":
    main(*sys.argv[1:])
