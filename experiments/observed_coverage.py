"""Coverage and width of `target_risk` and `decompose`.

    python -m experiments.observed_coverage [--data FOLDER] [--runs 100]

The folder holds the real tables that `observed_designs` names. Widths are against the self-normalised
weighted mean with the true weights.
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import stability as st
from experiments import observed_designs
from experiments.observed_designs import Sites
from experiments.study import save, summarise

_WIDTH = 2 * 1.96
_OTHER_METHODS = {"mean shift of 1": ("plain", "self_normalised", "clipped", "given weights")}


def _width(*scores: np.ndarray) -> float:
    return _WIDTH * float(np.sqrt(sum(score.var() / len(score) for score in scores)))


def _runs(name: str, sites: Sites, runs: int, n: int = 5_000) -> Iterator[dict[str, Any]]:
    losses, weights = sites.losses(sites.y), sites.tilt / sites.tilt.mean()
    other_losses = losses if sites.other_y is None else sites.losses(sites.other_y)
    before = losses.mean() if sites.covered is None else losses[sites.covered].mean()
    risk, after = np.mean(weights * losses), np.mean(weights * other_losses)
    for run in range(runs):
        source, target = sites.draw(n, run)
        data = sites.model, sites.X.iloc[source], sites.y[source], sites.X.iloc[target]
        w, loss = weights[source] / weights[source].mean(), losses[source]
        known = w * (loss - np.mean(w * loss))
        labels = sites.y[target] if sites.shift.immutable else None
        found = {"target_risk": (st.target_risk(*data, sites.shift, y_target=labels), risk, _width(known))}
        for method in _OTHER_METHODS.get(name, ()):
            options = {"weights": weights[source]} if method == "given weights" else {"method": method}
            found[method] = st.target_risk(*data, **options), risk, _width(known)
        if sites.other_y is not None:
            parts, seen = st.decompose(*data, sites.other_y[target]), other_losses[target]
            found["total"] = parts.total, after - before, _width(loss, seen)
            # With no shift the known weights are all 1, and give this part with no error at all.
            found["covariate"] = parts.covariate, risk - before, _width(known - loss) if np.ptp(w) else np.nan
            found["concept"] = parts.concept, after - risk, _width(known, seen)
        for quantity, (result, truth, width) in found.items():
            ends = {key: getattr(result, key) for key in ("estimate", "low", "high")}
            yield {"design": name, "quantity": quantity, "truth": truth, "oracle_width": width, **ends}


def _study(name: str, build: Callable[[], Sites], runs: int) -> pd.DataFrame:
    warnings.simplefilter("ignore", st.StabilityWarning)
    return pd.DataFrame(_runs(name, build(), runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    designs = observed_designs.simulated() | (observed_designs.real(arguments.data) if arguments.data else {})
    designs |= observed_designs.without_overlap() | observed_designs.pockets()
    designs |= observed_designs.unseen_pockets()
    runs = Parallel(-1)(delayed(_study)(name, build, arguments.runs) for name, build in designs.items())
    save(summarise(pd.concat(runs), ["design", "quantity"]), "observed_coverage")


if __name__ == "__main__":
    main()
