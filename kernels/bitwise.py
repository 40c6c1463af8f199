"""Kernels on bit vectors, packed 32 bits to a word."""

from typing import Any

import workbench as wb


@wb.kernel
def hamming(m: int = 128, n: int = 128, words: int = 32) -> Any:
    """The Hamming distance from each of m descriptors to each of n known ones."""
    a, b = wb.input("a", (m, words), "uint32"), wb.weights("b", (n, words), "uint32")
    word = wb.axis(words)
    return wb.compute((m, n), lambda i, j: wb.cast(wb.sum(wb.popcount(a[i, word] ^ b[j, word]), word), "uint16"))


@wb.kernel
def bitserial_matmul(
    m: int = 128, n: int = 128, words: int = 32, a_bits: int = 2, b_bits: int = 1, bipolar: bool = False
) -> Any:
    """The product a × bᵀ of low-precision matrices, each given as bit planes with the least significant first.

    `a` is (a_bits, m, words) and `b` is (b_bits, n, words). If `bipolar`, a clear bit of `b` counts as -1, not 0.
    """
    a, b = wb.input("a", (a_bits, m, words), "uint32"), wb.weights("b", (b_bits, n, words), "uint32")
    word = wb.axis(words)

    def dot(a_word: Any, b_word: Any) -> Any:
        both = wb.sum(wb.popcount(a_word & b_word), word)
        return 2 * both - wb.sum(wb.popcount(a_word), word) if bipolar else both

    def element(i: Any, j: Any) -> Any:
        planes = (dot(a[p, i, word], b[q, j, word]) << (p + q) for p in range(a_bits) for q in range(b_bits))
        return wb.cast(sum(planes), "int32")

    return wb.compute((m, n), element)
