from stability.report.explanations import profile_grid

__all__ = ["profile_grid"]
