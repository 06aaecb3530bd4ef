"""The terms of the discrepancy bound for squared loss."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from stability.arrays import Floats, Ints
from stability.bounds.domains import NotApplicable
from stability.bounds.problem import JOINT_ERROR, Problem
from stability.checks import check_number
from stability.distances.geometry import BLOCK_ROWS, Geometry
from stability.distances.moments import MAX_MOMENT_COORDINATES, moment_gaps
from stability.distances.permutation import Splits


def squared_terms(problem: Problem, radius: float | None) -> tuple[dict[str, float], dict[str, Any]]:
    source_risk = float(problem.losses.values.mean())
    if radius is not None:
        check_number("radius", radius, 0, strict=True)
    radius = math.sqrt(source_risk) if radius is None else radius
    problem.require_lambda(JOINT_ERROR)
    problem.assumptions.append(f"The class is the model plus w·x + b, with ‖(w, b)‖ ≤ {radius:.3g}.")
    problem.uncertified.append("The inputs are unbounded, so the second moments carry no sampling term.")
    samples = problem.samples
    geometry = Geometry.of(samples, "pooled")
    if geometry.width > MAX_MOMENT_COORDINATES:
        raise NotApplicable(
            f"The discrepancy bound takes at most {MAX_MOMENT_COORDINATES} coordinates, and the columns make "
            f"{geometry.width:,}. Pick fewer with columns=."
        )
    # One of the two hypotheses is the model itself, so their difference has norm at most the radius.
    gap = radius**2 * moment_gaps(geometry, Splits.draw(samples.is_target, 0, samples.rng), intercept=True)[0]
    joint_error = _best_correction(problem, geometry, radius) if problem.lambda_ is None else problem.lambda_
    terms = {
        "source_risk": source_risk,
        "source_sampling": problem.margin(problem.losses.values, problem.delta),
        "distance": gap,
        "lambda": joint_error,
    }
    root = math.sqrt(source_risk + terms["source_sampling"]) + math.sqrt(gap) + math.sqrt(2 * joint_error)
    return {**terms, "root_form": root**2 - sum(terms.values())}, {"distance": float(gap), "radius": radius}


def _best_correction(problem: Problem, geometry: Geometry, radius: float) -> float:
    """Return the summed risk of the least-squares correction, shrunk into the class."""
    gram, cross, total = np.zeros((geometry.width + 1,) * 2), np.zeros(geometry.width + 1), 0.0
    n_source = problem.samples.n_source
    sides: list[tuple[Ints, Floats]] = [
        (np.arange(n_source), problem.residuals(target=False)),
        (n_source + problem.labelled, problem.residuals(target=True)[problem.labelled]),
    ]
    for rows, residual in sides:
        total += float(residual @ residual) / len(rows)
        for start in range(0, len(rows), BLOCK_ROWS):
            points = geometry.with_intercept(rows[start : start + BLOCK_ROWS])
            gram += points.T @ points / len(rows)
            cross += points.T @ residual[start : start + BLOCK_ROWS] / len(rows)
    correction = np.linalg.lstsq(gram, cross, rcond=None)[0]
    correction *= min(1.0, radius / (float(np.linalg.norm(correction)) or 1.0))
    return max(0.0, float(total - 2 * correction @ cross + correction @ gram @ correction))
