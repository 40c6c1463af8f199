"""Cycle models: what one call of a variant's machine code would cost on its core, and why."""

#: Raised whenever a change to a model or its parameters moves a figure, so that logs never mix the two.
VERSION = "1"
