"""Spreads selected operations over registers and loops. Reuse falls out of interning the registers' values."""
