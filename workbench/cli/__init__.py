"""The `workbench` command."""

from workbench.cli.parser import main

__all__ = ["main"]
