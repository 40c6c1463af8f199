"""Rewrites of the mathematics that keep its value: which stages exist, and the form of their sums."""
