"""Ten kernels of the kind that users bring, unlike the library's and each other. The compiler is not tuned to them."""

import workbench as wb

NEAR = (-1, 0, 1)


@wb.kernel
def rgb_to_gray(h, w):
    rgb = wb.input("rgb", (h, w, 3), "uint8")
    return wb.compute(
        (h, w), lambda y, x: wb.cast((77 * rgb[y, x, 0] + 150 * rgb[y, x, 1] + 29 * rgb[y, x, 2] + 128) >> 8, "uint8")
    )


@wb.kernel
def downsample(h, w):
    """The rounded mean of each 2×2 block. Here, as in the others, `h` and `w` are the output's."""
    img = wb.input("img", (2 * h, 2 * w), "uint8")
    i, j = wb.axis(2), wb.axis(2)
    return wb.compute((h, w), lambda y, x: wb.cast((wb.sum(img[2 * y + i, 2 * x + j], (i, j)) + 2) >> 2, "uint8"))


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
def unsharp_mask(h, w):
    """Adds 1.5 times the detail that a blur removes, where that is more than noise."""
    img = wb.input("img", (h, w), "uint8", border="edge")

    def pixel(y, x):
        blur = (sum((2 - abs(dy)) * (2 - abs(dx)) * img[y + dy, x + dx] for dy in NEAR for dx in NEAR) + 8) >> 4
        detail = img[y, x] - blur
        return wb.saturate(img[y, x] + wb.where(abs(detail) > 4, (3 * detail) >> 1, 0), "uint8")

    return wb.compute((h, w), pixel)


@wb.kernel
def demosaic(h, w):
    """Bilinear interpolation of an RGGB Bayer image into red, green and blue planes."""
    raw = wb.input("raw", (h, w), "uint8", border="reflect")
    here, across, down = [(0, 0)], [(0, -1), (0, 1)], [(-1, 0), (1, 0)]
    corners, sides = [(dy, dx) for dy in (-1, 1) for dx in (-1, 1)], across + down

    def plane(*sites):
        def pixel(y, x):
            a, b, c, d = ((sum(raw[y + dy, x + dx] for dy, dx in site) + len(site) // 2) // len(site) for site in sites)
            return wb.cast(wb.where(y % 2 == 0, wb.where(x % 2 == 0, a, b), wb.where(x % 2 == 0, c, d)), "uint8")

        return wb.compute((h, w), pixel)

    return plane(here, across, down, corners), plane(sides, here, here, sides), plane(corners, down, across, here)


@wb.kernel
def matvec(m, k):
    """Neither operand is known ahead, so the sum runs along the contiguous axis."""
    matrix, vector = wb.input("matrix", (m, k), "int8"), wb.input("vector", (k,), "int8")
    r = wb.axis(k)
    return wb.compute((m,), lambda i: wb.cast(wb.sum(matrix[i, r] * vector[r], r), "int32"))


@wb.kernel
def adaptive_threshold(h, w):
    """255 where a pixel is brighter than its 5×5 neighbourhood's mean, less 5."""
    img = wb.input("img", (h, w), "uint8", border="edge")
    i, j = wb.axis(5), wb.axis(5)

    def pixel(y, x):
        mean = wb.sum(img[y + i - 2, x + j - 2], (i, j)) // 25
        return wb.cast(wb.where(img[y, x] > mean - 5, 255, 0), "uint8")

    return wb.compute((h, w), pixel)
