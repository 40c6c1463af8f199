"""Running searches into a log, and asking the log for winners."""
