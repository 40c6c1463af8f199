"""Plots of a study, or of a DataFrame of its trials. Each draws into `ax` and returns it, or returns a new figure."""

from workbench.views.plots.agreement import agreement
from workbench.views.plots.choices import heat_map, importance
from workbench.views.plots.hardware import cycle_split, roofline
from workbench.views.plots.history import convergence, progress
from workbench.views.plots.packets import packets
from workbench.views.plots.paths import best_paths, path_costs
from workbench.views.plots.pictures import pictures

__all__ = [
    "agreement",
    "best_paths",
    "convergence",
    "cycle_split",
    "heat_map",
    "importance",
    "packets",
    "path_costs",
    "pictures",
    "progress",
    "roofline",
]
