"""Plots of a study, or of a DataFrame of its trials. Each draws into `ax` and returns it, or returns a new figure."""

from workbench.views.plots.history import convergence, progress
from workbench.views.plots.paths import best_paths, path_costs

__all__ = ["best_paths", "convergence", "path_costs", "progress"]
