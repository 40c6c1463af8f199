"""What is compared, on which targets, and in which unit."""

from dataclasses import dataclass
from math import prod

from workbench import Workload, kernels

from . import studied_kernels, user_kernels

HVX, A55, A76, V1, HOST = TARGETS = ("hexagon-v66", "cortex-a55", "cortex-a76", "neoverse-v1", "host")


@dataclass(frozen=True)
class Case:
    group: str  # "library", "studied", or "user" for kernels that the compiler was not written around.
    workload: Workload
    macs: int = 0  # Where this is 0, figures are for each output element.

    @property
    def name(self):
        sizes = [str(value) for key, value in self.workload.params.items() if key in _SIZES]
        return f"{self.workload.name} {'x'.join(sizes)}"


_SIZES = {"h", "w", "m", "n", "k", "channels", "filters", "words"}


def _product(kernel, *sizes):
    return Case("library", kernel(*sizes), prod(sizes))


def cases_for(target):
    if target == HOST:
        products = [_product(kernel, 256, 256, 256) for kernel in (kernels.matmul, kernels.matmul_f32)]
        return [*products, Case("library", kernels.gaussian5x5())]
    dense = _product(kernels.dense, 256, 256, 256)
    if target == V1:
        return [dense]

    # The Arm models need the whole trace, so their images are smaller.
    h, w = (1080, 1920) if target == HVX else (64, 1024)
    filters = (kernels.gaussian5x5, kernels.sobel3x3, kernels.conv3x3, kernels.dilate3x3, kernels.median3x3)
    library = [Case("library", kernel(h, w)) for kernel in (*filters, kernels.edge_map)]
    library += [
        dense,
        _product(kernels.dense, 4, 1024, 512),
        Case("library", kernels.conv2d(14, 14, 64, 128), 14 * 14 * 64 * 128 * 9),
        Case("library", kernels.hamming()),
    ]
    if target == HVX:
        library.append(_product(kernels.matmul, 256, 256, 256))
    else:
        library += [_product(kernels.dense, *sizes) for sizes in ((49, 1000, 320), (1, 1000, 320), (3136, 24, 16))]
        library.append(Case("library", kernels.depthwise3x3(), 56 * 56 * 128 * 9))

    h, w = (256, 1536) if target == HVX else (64, 1024)
    images = ("unsharp_mask", "demosaic", "adaptive_threshold", "subpixel_shift", "unpack_raw10", "top_hat")
    user = [Case("user", getattr(user_kernels, name)(h, w)) for name in (*images, "deinterlace", "flat_field")]
    user += [Case("user", user_kernels.soft_clip(16384)), Case("user", user_kernels.focus_profile(h, w), h * w)]
    images = ("rgb_to_gray", "downsample", "upsample", "alpha_blend", "edge_direction", "temporal_denoise")
    studied = [Case("studied", getattr(studied_kernels, name)(h, w)) for name in images]
    studied += [
        Case("studied", studied_kernels.block_sad(h // 8, w // 8)),
        Case("studied", studied_kernels.channel_gate(784, 256)),
        Case("studied", studied_kernels.fir(16384), 16384 * 16),
        Case("studied", studied_kernels.matvec(256, 1024), 256 * 1024),
        Case("studied", studied_kernels.power_spectrum(16384)),
    ]
    return library + user + studied
