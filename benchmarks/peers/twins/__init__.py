"""Each case as a Halide user would write and schedule it."""
