"""The cache model, which all architectures share."""
