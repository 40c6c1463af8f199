"""What code is generated for: architectures, instruction-set paths and cores."""
