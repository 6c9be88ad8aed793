"""One grey picture, whichever way it was saved."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nullbus_model.errors import ScanError


def to_grey(image: ArrayLike) -> NDArray[np.float32]:
    """Brightness from 0 to 1, stretched over the picture's own range.

    The type of the pixels says nothing about their range (12 bits are stored in 16, floats run to 1 or to
    255), so it is not used. Colour becomes luma, which undoes a tint. Pixels that are transparent or not
    finite are black, and so is a picture of one value.

    Args:
        image: (H, W), or (H, W, channels) for grey, grey with alpha, RGB or RGBA.
    """
    pixels = np.asarray(image)
    _check(pixels)
    grey = _brightness(pixels)
    shown = _shown(pixels, grey)
    values = grey if shown is None else grey[shown]
    low, high = (values.min(), values.max()) if values.size else (0, 0)
    if low == high:
        return np.zeros(grey.shape, np.float32)
    if shown is not None:
        grey[~shown] = low
    grey -= low
    grey /= high - low
    return grey.astype(np.float32, copy=False)


def has_colour(rgb: NDArray[Any]) -> bool:
    """Whether the first three channels of (H, W, channels) pixels differ anywhere."""
    return not (np.array_equal(rgb[..., 0], rgb[..., 1]) and np.array_equal(rgb[..., 1], rgb[..., 2]))


def _check(pixels: NDArray[Any]) -> None:
    is_picture = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if not is_picture or not pixels.size or pixels.dtype.kind not in "biuf":
        raise ScanError(
            f"An image must be an (H, W), (H, W, 3) or (H, W, 4) array of numbers, not {pixels.dtype} of "
            f"shape {pixels.shape}. Give a clip or a volume one frame at a time, with colour last."
        )


def _brightness(pixels: NDArray[Any]) -> NDArray[Any]:
    """A new array of floats, wide enough to hold the pixels exactly."""
    exact: type[np.floating[Any]] = np.float32 if pixels.dtype.itemsize <= 2 else np.float64
    if pixels.ndim == 2:
        return pixels.astype(exact, order="C")
    if pixels.shape[2] < 3:
        return pixels[..., 0].astype(exact, order="C")
    luma = np.empty(pixels.shape[:2], exact)
    # In bands that fit the processor's cache, which halves the time for a large picture.
    band = 1 + 2**16 // pixels.shape[1]
    with np.errstate(invalid="ignore"):
        for top in range(0, len(pixels), band):
            red, green, blue = (pixels[top : top + band, :, channel].astype(exact) for channel in range(3))
            # Rec. 601, arranged so that a grey pixel keeps its value to the last bit.
            luma[top : top + band] = green + 0.299 * (red - green) + 0.114 * (blue - green)
    return luma


def _shown(pixels: NDArray[Any], grey: NDArray[Any]) -> NDArray[np.bool_] | None:
    """The pixels that count, or None if all do. Alpha that is zero everywhere was never filled in."""
    shown = np.isfinite(grey) if pixels.dtype.kind == "f" else None
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4) and (opaque := pixels[..., -1] > 0).any():
        shown = opaque if shown is None else shown & opaque
    return None if shown is None or shown.all() else shown
