"""Tune kernels written as plain mathematics for Hexagon HVX, Arm NEON and this machine.

The public names are listed in `__init__.pyi`. Each loads on first use, so workers and `--help` start quickly.
"""

import sys

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if "IPython" in sys.modules:
    from workbench.views.registration import register_displays

    register_displays()
