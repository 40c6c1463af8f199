"""The record of every trial: a SQLite file, its DataFrame, and the formats that it travels in."""
