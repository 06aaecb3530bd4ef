"""Bounds on the target risk from domain adaptation theory, with their terms and assumptions in view."""

from stability.bounds.disagreement import discrepancy, h_delta_h
from stability.bounds.result import Bound
from stability.bounds.smoothness import mmd, wasserstein
from stability.bounds.summary import table
from stability.bounds.table_result import BoundTable
from stability.bounds.variation import total_variation
from stability.bounds.voting import pac_bayes

__all__ = [
    "Bound",
    "BoundTable",
    "discrepancy",
    "h_delta_h",
    "mmd",
    "pac_bayes",
    "table",
    "total_variation",
    "wasserstein",
]
