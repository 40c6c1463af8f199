"""Turns tuned variants into a C library that chooses among them at run time."""
