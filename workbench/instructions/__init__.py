"""The vector instructions, as tables. An entry's matcher, cost and conformance test all come from the entry."""
