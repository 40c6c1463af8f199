"""Puts register values in order: into loops, and for an in-order core into cycles."""
