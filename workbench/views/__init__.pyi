from . import plots as plots
from .displays.study import show_study as show_study
from .displays.variant import show_variant as show_variant
from .displays.workload import show_workload as show_workload
