"""Chooses instructions and lane widths: the cheapest cover of a tile's graph by table entries."""
