"""The image kernels' definitions against OpenCV."""

import cv2
import numpy as np
import pytest

import workbench as wb
from workbench import kernels

EDGE = {"borderType": cv2.BORDER_REPLICATE}
SQUARE = np.ones((3, 3), np.uint8)


@pytest.fixture(params=[(1, 1, 256), (2, 3, 256), (17, 33, 256), (17, 33, 24)], ids=str)
def img(request):
    """The last has low contrast, so that gradients do not saturate."""
    h, w, levels = request.param
    return np.random.default_rng(0).integers(0, levels, (h, w), np.uint8)


def apply(kernel, img, *weights, **params):
    return wb.reference(kernel(*img.shape, **params), img, *weights)


def gradient(img):
    return sum(np.abs(cv2.Sobel(img, cv2.CV_16S, dx, 1 - dx, **EDGE)) for dx in (0, 1))


def test_gaussian_is_opencvs_rounded_down(img):
    exact = cv2.GaussianBlur(img.astype(np.float64), (5, 5), 0, **EDGE)
    np.testing.assert_array_equal(apply(kernels.gaussian5x5, img), np.floor(exact))


def test_sobel(img):
    np.testing.assert_array_equal(apply(kernels.sobel3x3, img), np.minimum(gradient(img), 255))


def test_conv3x3(img):
    mask = np.array([[1, -2, 3], [4, 9, -6], [7, 0, -1]], np.int8)
    exact = cv2.filter2D(img.astype(np.float64), -1, mask / 16, **EDGE)
    np.testing.assert_array_equal(apply(kernels.conv3x3, img, mask), np.clip(np.floor(exact), 0, 255))


def test_dilate(img):
    np.testing.assert_array_equal(apply(kernels.dilate3x3, img), cv2.dilate(img, SQUARE, **EDGE))


def test_erode(img):
    np.testing.assert_array_equal(apply(kernels.erode3x3, img), cv2.erode(img, SQUARE, **EDGE))


def test_median(img):
    np.testing.assert_array_equal(apply(kernels.median3x3, img), cv2.medianBlur(img, 3))


@pytest.mark.parametrize("threshold", [16, 200])
def test_edge_map(img, threshold):
    strength = gradient(cv2.GaussianBlur(img, (3, 3), 0, **EDGE))
    np.testing.assert_array_equal(apply(kernels.edge_map, img, threshold=threshold), 255 * (strength > threshold))
