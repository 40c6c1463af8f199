"""The kernel language: what users write, the graph that it builds, and the NumPy oracle that defines its meaning."""
