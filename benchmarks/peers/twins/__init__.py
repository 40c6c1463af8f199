"""Each case as a Halide user would write and schedule it.

Halide has no build for the workbench's Python, so this package runs under an older one and imports nothing of ours.
"""
