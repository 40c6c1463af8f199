"""The kernel library. Each definition uses the public language only."""

from .bitwise import bitserial_matmul, hamming
from .elementwise import lookup, quantized_add, quantized_multiply
from .filters import conv3x3, edge_map, gaussian5x5, sobel3x3
from .layers import conv2d, dense, depthwise, depthwise3x3
from .matrices import matmul, matmul_f32
from .morphology import dilate3x3, erode3x3, median3x3
from .pooling import average_pool, max_pool

__all__ = [
    "average_pool",
    "bitserial_matmul",
    "conv2d",
    "conv3x3",
    "dense",
    "depthwise",
    "depthwise3x3",
    "dilate3x3",
    "edge_map",
    "erode3x3",
    "gaussian5x5",
    "hamming",
    "lookup",
    "matmul",
    "matmul_f32",
    "max_pool",
    "median3x3",
    "quantized_add",
    "quantized_multiply",
    "sobel3x3",
]
