"""Test pictures made from held-out scans. They share no code with the training augmentation."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from skimage.draw import ellipse

from nullbus_model.prompt import Box
from nullbus_model.view import bounding_box, resize
from nullbus_training.pointing import Mask

Grey = NDArray[np.float32]


def on_screen(grey: Grey, truth: Mask, random: Generator) -> tuple[Grey, Mask]:
    """The scan inside a scanner's screen: margins, a banner, settings, a depth scale and a grey bar."""
    height, width = grey.shape
    top, left, bottom, right = (random.uniform(0.14, 0.35, 4) * (height, width, height, width)).astype(int)
    margins = ((top, bottom), (left, right))
    screen = np.pad(grey, margins, constant_values=random.choice([0, 0, 0.08]))
    screen[: top // 2] = random.uniform(0.1, 0.35)
    screen[top : top + height // 2, left // 4 : left // 2] = np.linspace(1, 0, height // 2)[:, None]
    picture = Image.fromarray(np.rint(screen * 255).astype(np.uint8))
    pen, letters = ImageDraw.Draw(picture), max(height // 32, 8)
    pen.text(
        (10, top // 8), "GENERAL HOSPITAL   L12-5   BREAST   MI 0.9  TIS 0.2", fill=255, font_size=letters
    )
    pen.text((left + width + 16, top), "2D\nGn 54\nDR 65\nFR 32\n\nD 4.0", fill=230, font_size=letters)
    pen.text((left, top + height + bottom // 3), "RT BREAST 10:00 4 CM FN RAD", fill=255, font_size=letters)
    for row in range(top, top + height, max(height // 8, 1)):
        pen.line([left + width + 4, row, left + width + 10, row], fill=255)
    return np.divide(np.asarray(picture), 255, dtype=np.float32), np.pad(truth, margins)


def side_by_side(first: tuple[Grey, Mask], second: tuple[Grey, Mask]) -> tuple[Grey, Mask, Mask]:
    """Two scans' lesions in one picture, faded into each other: the picture, the left mask and the right."""
    height, seam = 448, 24
    greys, masks = [], []
    for grey, truth in (first, second):
        _, left, _, right = bounding_box(truth)
        margin = grey.shape[1] // 7
        strip = np.s_[:, max(left - margin, 0) : right + margin]
        shape = (height, max(grey[strip].shape[1] * height // len(grey), 2 * seam))
        greys.append(resize(grey[strip], shape))
        masks.append(resize(truth[strip], shape) > 0.5)
    fade = np.linspace(0, 1, seam, dtype=np.float32)
    joint = greys[0][:, -seam:] * (1 - fade) + greys[1][:, :seam] * fade
    picture = np.hstack([greys[0][:, :-seam], joint, greys[1][:, seam:]])
    spare = [picture.shape[1] - mask.shape[1] for mask in masks]
    return picture, np.pad(masks[0], ((0, 0), (0, spare[0]))), np.pad(masks[1], ((0, 0), (spare[1], 0)))


def stacked(first: tuple[Grey, Mask], second: tuple[Grey, Mask]) -> tuple[Grey, Mask, Mask]:
    """The same, one above the other: the picture, the upper mask and the lower."""
    picture, upper, lower = side_by_side((first[0].T, first[1].T), (second[0].T, second[1].T))
    return picture.T.copy(), upper.T.copy(), lower.T.copy()


def beside_lesions(grey: Grey, truth: Mask) -> Grey | None:
    """The full-depth strip beside the lesions, if that is at least a third of the scan."""
    _, left, _, right = bounding_box(truth)
    width = grey.shape[1]
    strips = (grey[:, : max(left - width // 20, 0)], grey[:, right + width // 20 :])
    strip = max(strips, key=lambda part: part.size)
    return strip if 3 * strip.shape[1] >= width else None


def box_ellipse(box: Box, shape: tuple[int, ...]) -> Mask:
    """What a box gives away with no image at all."""
    top, left, bottom, right = box
    mask = np.zeros(shape, bool)
    mask[
        ellipse((top + bottom - 1) / 2, (left + right - 1) / 2, (bottom - top) / 2, (right - left) / 2, shape)
    ] = True
    return mask
