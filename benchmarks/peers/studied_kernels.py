"""Users' kernels that the compiler has been changed for, so that they are no longer a blind test."""

import workbench as wb


@wb.kernel
def rgb_to_gray(h, w):
    rgb = wb.input("rgb", (h, w, 3), "uint8")
    return wb.compute(
        (h, w), lambda y, x: wb.cast((77 * rgb[y, x, 0] + 150 * rgb[y, x, 1] + 29 * rgb[y, x, 2] + 128) >> 8, "uint8")
    )


@wb.kernel
def downsample(h, w):
    """The rounded mean of each 2×2 block. Here and below, `h` and `w` are the output's."""
    img = wb.input("img", (2 * h, 2 * w), "uint8")
    i, j = wb.axis(2), wb.axis(2)
    return wb.compute((h, w), lambda y, x: wb.cast((wb.sum(img[2 * y + i, 2 * x + j], (i, j)) + 2) >> 2, "uint8"))


@wb.kernel
def fir(n, length=16):
    audio = wb.input("audio", (n + length - 1,), "int16")
    taps = wb.weights("taps", (length,), "int16", bounds=(-4095, 4095))
    k = wb.axis(length)
    return wb.compute((n,), lambda i: wb.saturate((wb.sum(audio[i + k] * taps[k], k) + (1 << 14)) >> 15, "int16"))


@wb.kernel
def block_sad(h, w):
    """The sum of absolute differences between two frames, in each 8×8 block."""
    a, b = (wb.input(name, (8 * h, 8 * w), "uint8") for name in "ab")
    i, j = wb.axis(8), wb.axis(8)
    return wb.compute(
        (h, w),
        lambda y, x: wb.cast(wb.sum(abs(a[8 * y + i, 8 * x + j] - b[8 * y + i, 8 * x + j]), (i, j)), "uint16"),
    )


@wb.kernel
def alpha_blend(h, w):
    top, bottom, alpha = (wb.input(name, (h, w), "uint8") for name in ("top", "bottom", "alpha"))
    return wb.compute(
        (h, w),
        lambda y, x: wb.cast((top[y, x] * alpha[y, x] + bottom[y, x] * (255 - alpha[y, x]) + 127) // 255, "uint8"),
    )


@wb.kernel
def edge_direction(h, w):
    """The gradient's direction as one of four, as Canny's thinning needs it."""
    gx, gy = (wb.input(name, (h, w), "int16", bounds=(-1020, 1020)) for name in ("gx", "gy"))

    def pixel(y, x):
        across, down = abs(gx[y, x]), abs(gy[y, x])
        diagonal = wb.where((gx[y, x] < 0) == (gy[y, x] < 0), 1, 3)
        return wb.cast(wb.where(29 * down < 12 * across, 0, wb.where(12 * down > 29 * across, 2, diagonal)), "uint8")

    return wb.compute((h, w), pixel)


@wb.kernel
def channel_gate(n, channels):
    """The last step of squeeze-and-excite: each channel of `n` pixels is scaled by a gate in 256ths."""
    x, gate = wb.input("x", (n, channels), "int8"), wb.input("gate", (channels,), "uint8")
    return wb.compute((n, channels), lambda i, c: wb.saturate(((x[i, c] + 7) * gate[c] + 128 >> 8) - 7, "int8"))


@wb.kernel
def upsample(h, w):
    """Bilinear doubling, with pixel centres at half coordinates."""
    img = wb.input("img", (h // 2, w // 2), "uint8", border="edge")

    def taps(i):
        return (3, i // 2), (1, i // 2 + 2 * (i % 2) - 1)

    def pixel(y, x):
        return wb.cast((sum(a * b * img[row, column] for a, row in taps(y) for b, column in taps(x)) + 8) >> 4, "uint8")

    return wb.compute((h, w), pixel)


@wb.kernel
def matvec(m, k):
    """Neither operand is known ahead, so the sum runs along the contiguous axis."""
    matrix, vector = wb.input("matrix", (m, k), "int8"), wb.input("vector", (k,), "int8")
    r = wb.axis(k)
    return wb.compute((m,), lambda i: wb.cast(wb.sum(matrix[i, r] * vector[r], r), "int32"))


@wb.kernel
def power_spectrum(n):
    """The squared magnitude of interleaved Q15 bins."""
    bins = wb.input("bins", (n, 2), "int16", bounds=(-32767, 32767))
    return wb.compute((n,), lambda i: wb.saturate(bins[i, 0] * bins[i, 0] + bins[i, 1] * bins[i, 1] >> 15, "uint16"))


@wb.kernel
def temporal_denoise(h, w):
    """Moves the last frame towards the new one: by a quarter where little has changed, and wholly where much has."""
    last, new = (wb.input(name, (h, w), "uint8") for name in ("last", "new"))

    def pixel(y, x):
        share = wb.clip(4 * abs(new[y, x] - last[y, x]), 16, 64)
        return wb.saturate(share * new[y, x] + (64 - share) * last[y, x] + 32 >> 6, "uint8")

    return wb.compute((h, w), pixel)
