"""Int8 TFLite models: their layers as workloads, tuned and exported with their weights."""
