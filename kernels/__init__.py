"""The kernel library. Each definition uses the public language only."""
