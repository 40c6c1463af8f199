"""Limits on a workload, set well above real use, so that an absurd one is refused before it costs anything."""

TENSOR_BYTES = 1 << 30
CONSTANT_BYTES = 1 << 26  # Its values are written into the log and the code.
DIMENSIONS = 8
TENSORS = 200
OPERATIONS = 100_000  # Distinct operations in a definition.
NESTING = 1_000  # Operations inside one another; a long sum counts once.
WORK = 1 << 36  # Elements of a tensor times the terms that each one reduces.
TABLE_ENTRIES = 256
