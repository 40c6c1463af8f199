"""Ten kernels of the kind that users bring, unlike the library's and each other. The compiler is not tuned to them."""

import workbench as wb

NEAR = (-1, 0, 1)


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
def adaptive_threshold(h, w):
    """255 where a pixel is brighter than its 5×5 neighbourhood's mean, less 5."""
    img = wb.input("img", (h, w), "uint8", border="edge")
    i, j = wb.axis(5), wb.axis(5)

    def pixel(y, x):
        mean = wb.sum(img[y + i - 2, x + j - 2], (i, j)) // 25
        return wb.cast(wb.where(img[y, x] > mean - 5, 255, 0), "uint8")

    return wb.compute((h, w), pixel)


@wb.kernel
def subpixel_shift(h, w):
    """Motion compensation in eighths of a pixel. The four weights, which add up to 64, come with each call."""
    img, mix = wb.input("img", (h, w), "uint8", border="edge"), wb.input("mix", (2, 2), "uint8", bounds=(0, 64))
    i, j = wb.axis(2), wb.axis(2)
    return wb.compute(
        (h, w), lambda y, x: wb.saturate(wb.sum(img[y + i, x + j] * mix[i, j], (i, j)) + 32 >> 6, "uint8")
    )


@wb.kernel
def top_hat(h, w):
    """What a 3×3 opening, an erosion and then a dilation, takes away."""
    img, window = wb.input("img", (h, w), "uint8", border="edge"), (wb.axis(3), wb.axis(3))
    i, j = window
    eroded = wb.compute((h, w), lambda y, x: wb.min(img[y + i - 1, x + j - 1], window), border="edge")
    return wb.compute(
        (h, w), lambda y, x: wb.saturate(img[y, x] - wb.max(eroded[y + i - 1, x + j - 1], window), "uint8")
    )


@wb.kernel
def unpack_raw10(h, w):
    """Camera samples of ten bits, whose high bytes and packed low bits come in two planes, less a black level."""
    high, low = wb.input("high", (h, w), "uint8"), wb.input("low", (h, w // 4), "uint8")

    def sample(y, x):
        return wb.saturate(4 * high[y, x] + (low[y, x // 4] >> 2 * (x % 4) & 3) - 64, "uint16")

    return wb.compute((h, w), sample)


@wb.kernel
def soft_clip(n):
    """The cubic 1.5 s - 0.5 s³ on Q15 audio."""
    audio = wb.input("audio", (n,), "int16", bounds=(-32767, 32767))

    def sample(i):
        square = audio[i] * audio[i] + 16384 >> 15
        return wb.saturate(audio[i] + ((32767 - square) * audio[i] + 16384 >> 15 >> 1), "int16")

    return wb.compute((n,), sample)


@wb.kernel
def deinterlace(h, w):
    """The lines between a field's, each pixel averaged along the one of three directions that changes least."""
    field = wb.input("field", (h, w), "uint8", border="edge")

    def pixel(y, x):
        pairs = [(field[y, x + d], field[y + 1, x - d]) for d in (0, -1, 1)]
        (down, left, right), means = [abs(a - b) for a, b in pairs], [a + b + 1 >> 1 for a, b in pairs]
        slanted = wb.where(left < right, means[1], means[2])
        return wb.cast(wb.where(wb.minimum(left, right) < down, slanted, means[0]), "uint8")

    return wb.compute((h, w), pixel)


@wb.kernel
def focus_profile(h, w):
    """For each column, the sum of squared differences between pixels two rows apart."""
    img, r = wb.input("img", (h + 2, w), "uint8"), wb.axis(h)

    def column(x):
        step = img[r + 2, x] - img[r, x]
        return wb.cast(wb.sum(step * step, r), "int32")

    return wb.compute((w,), column)


@wb.kernel
def flat_field(h, w):
    """Twelve-bit samples, less a dark frame and times a gain for each pixel, as bytes."""
    raw, dark = wb.input("raw", (h, w), "uint16", bounds=(0, 4095)), wb.input("dark", (h, w), "uint8")
    gain = wb.input("gain", (h, w), "uint8")
    return wb.compute((h, w), lambda y, x: wb.saturate((raw[y, x] - dark[y, x]) * gain[y, x] + 512 >> 10, "uint8"))
