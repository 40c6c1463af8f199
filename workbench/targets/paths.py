"""Instruction-set levels. Exported libraries use these bits, so a bit's meaning never changes."""

from enum import IntFlag


class Path(IntFlag):
    """Within one architecture, a higher bit is a newer instruction set."""

    REFERENCE = 1
    STANDARD = 2
    NEON = 4
    NEON_DOTPROD = 8
    NEON_I8MM = 16
    HVX = 32
    AVX2 = 64
    AVX512_VNNI = 128


BASELINES = (Path.REFERENCE, Path.STANDARD)
