"""The numbers behind each view, as DataFrames. Nothing here draws."""
