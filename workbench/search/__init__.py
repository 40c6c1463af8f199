"""Proposing schedules. A strategy's proposals depend only on its seed and on the order of what it is told."""
