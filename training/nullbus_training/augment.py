"""Make a training image look as if another hand, on another scanner, had taken it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from nullbus_model.view import View, bounding_box, resize


@dataclass(frozen=True)
class Picture:
    """A grey image from 0 to 1, and its lesions numbered from 1."""

    grey: NDArray[np.float32]
    labels: NDArray[np.uint8]

    @property
    def view(self) -> View:
        return View(0, 0, *self.grey.shape[:2])

    def cut(self, view: View) -> "Picture":
        return Picture(self.grey[view.slices], self.labels[view.slices])


def move(picture: Picture, random: Generator) -> Picture:
    """Flip, tilt, stretch and crop, keeping the lesions in view. Depth always stays downwards."""
    height, width = picture.grey.shape
    top, left, bottom, right = (
        bounding_box(picture.labels > 0)
        if picture.labels.any()
        else (height // 3, width // 3, 2 * height // 3, 2 * width // 3)
    )
    # A negative cut pads the image, which makes the lesion smaller.
    cuts = (
        random.uniform(-0.08, 0.75, 4)
        * (random.random(4) < 0.6)
        * (0.6 * top, left, height - bottom, width - right)
    )
    cuts[2] -= height * random.uniform(0, 0.3) * (random.random() < 0.1)
    shape = np.array([height - cuts[0] - cuts[2], width - cuts[1] - cuts[3]])
    angle, shear = random.normal(0, 0.07, 2) * (random.random() < 0.7)
    flip = random.choice([-1, 1])
    # From an output pixel's (x, y) to the input's.
    matrix = np.array([[flip * np.cos(angle), shear - np.sin(angle)], [flip * np.sin(angle), np.cos(angle)]])
    offset = cuts[1::-1] + shape[::-1] / 2 - matrix @ shape[::-1] / 2
    affine = tuple(np.column_stack([matrix, offset]).ravel())
    size = (max(int(shape[1]), 8), max(int(shape[0]), 8))
    grey, labels = (
        np.array(Image.fromarray(array).transform(size, Image.Transform.AFFINE, affine, resampling))
        for array, resampling in (
            (picture.grey, Image.Resampling.BILINEAR),
            (picture.labels, Image.Resampling.NEAREST),
        )
    )
    return Picture(grey, labels)


def paste_lesion(picture: Picture, donor: Picture, random: Generator) -> Picture:
    """Blend the donor's first lesion, with the tissue around it, into a free place. It may find none."""
    lesion = donor.labels == 1
    patch = donor.view.around(bounding_box(lesion), (0.3, 0.3, 0.45, 0.3))
    height, width = picture.grey.shape
    scale = min(
        random.uniform(0.7, 1.1) * width / donor.grey.shape[1],
        0.55 * min(height / patch.shape[0], width / patch.shape[1]),
    )
    tall, wide = (max(int(side * scale), 8) for side in patch.shape)
    if tall >= 0.7 * height or wide >= width:
        return picture
    for _ in range(12):
        top, left = (
            int(random.uniform(0.04 * height, 0.75 * height - tall)),
            int(random.integers(width - wide)),
        )
        place = View(top, left, top + tall, left + wide)
        if not picture.labels[place.slices].any():
            break
    else:
        return picture
    inside = resize(lesion[patch.slices], place.shape) > 0.5
    if inside.all() or not inside.any():
        return picture
    away = ndimage.distance_transform_edt(~inside)
    rows, columns = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in place.shape)
    weight = np.clip(
        1.4 * np.minimum.outer(rows, columns) / (np.minimum.outer(rows, columns) + away + 1e-6), 0, 1
    )
    grey, labels = picture.grey.copy(), picture.labels.copy()
    source, target = resize(donor.grey[patch.slices], place.shape), grey[place.slices]
    source *= np.clip((target.mean() + 0.02) / (source[~inside].mean() + 0.02), 0.6, 1.5)
    target += weight * (source - target)
    labels[place.slices][inside] = labels.max() + 1
    return Picture(np.clip(grey, 0, 1), labels)


def lesion_free_view(labels: NDArray[np.uint8]) -> View | None:
    """The wider strip beside the lesions, clear of their shadows, if it is wide enough to pass for a scan."""
    height, width = labels.shape
    _, left, _, right = bounding_box(labels > 0)
    gap = (right - left) // 8 + width // 50
    start, stop = (0, left - gap) if left > width - right else (right + gap, width)
    return (
        View(0, start, min(height, int(2.2 * (stop - start))), stop) if stop - start > 0.24 * width else None
    )


def mirror(picture: Picture, random: Generator) -> Picture:
    """Carry the tissue on past one side as its own reflection, which shows all of its lesions or none.

    That makes a narrow strip as wide as a scan. Scans with lesions get it too, so that it proves nothing.
    """
    way = random.choice([-1, 1])
    grey, labels = picture.grey[:, ::way], picture.labels[:, ::way]
    width = grey.shape[1]
    first, last = 0, int(width * random.uniform(0.6, 1))
    if labels.any():
        _, left, _, right = bounding_box(labels > 0)
        if left < width // 10:
            return picture
        first = int(left * random.uniform(0, 0.6))
        twins = random.random() < 0.3 and right - first < 0.6 * width and labels.max() < 128
        last = right + (width - right) // 4 if twins else left
        # The far side gives up some tissue, so that the lesions do not shrink much.
        width = right + int((width - right) * random.uniform(0.2, 1))
    kept, reflected = np.s_[:, first:width], np.s_[:, last - 1 : first : -1]
    twin_labels = np.where(labels[reflected], labels[reflected] + labels.max(), 0).astype(np.uint8)
    return Picture(np.hstack([grey[reflected], grey[kept]]), np.hstack([twin_labels, labels[kept]]))


def cast_shadow(picture: Picture, random: Generator) -> Picture:
    """A dark band beside the lesions, such as falls from the nipple, a ligament or poor contact."""
    height, width = picture.grey.shape
    centre, reach = random.uniform(0, width), width * random.uniform(0.02, 0.14)
    band = np.exp(-(np.abs((np.arange(width) - centre) / reach) ** random.uniform(2, 5)))
    if picture.labels[:, band > 0.1].any():
        return picture
    depth = np.linspace(0, 1, height) - random.uniform(-0.15, 0.2)
    shade = np.outer(np.clip(depth / random.uniform(0.1, 0.4), 0, 1), band) * random.uniform(0.5, 0.95)
    return Picture((picture.grey * (1 - shade)).astype(np.float32), picture.labels)


def rescan(grey: NDArray[np.float32], random: Generator) -> NDArray[np.float32]:
    """Change resolution, sharpening, speckle, gain with depth, and the grey map."""
    shape = (grey.shape[0], grey.shape[1])
    if random.random() < 0.5:
        coarse = tuple(max(int(side / random.uniform(1.3, 3.5)), 2) for side in shape)
        blurred = resize(resize(grey, (coarse[0], coarse[1])), shape)
        grey = grey + random.uniform(-1.2, 1) * (blurred - grey)
    if random.random() < 0.3:
        grain = random.normal(1, random.uniform(0.05, 0.25), (shape[0] // 2 + 1, shape[1] // 4 + 1))
        grey = grey * resize(grain, shape)
    if random.random() < 0.6:
        grey = grey * resize(np.exp(random.normal(0, 0.18, (4, 1)) + random.normal(0, 0.08, (4, 4))), shape)
    grey = np.clip(grey, 0, 1) ** np.float32(np.exp(random.normal(0, 0.2)))
    black, white = random.uniform(-0.07, 0.06), random.uniform(0.85, 1.3)
    return np.clip((grey - black) / (white - black), 0, 1).astype(np.float32)


def draw_calipers(picture: Picture, random: Generator) -> Picture:
    """Burn in pairs of marks, on a lesion's edge or anywhere, so that marks alone prove nothing."""
    image = Image.fromarray(picture.grey)
    pen = ImageDraw.Draw(image)
    shape = np.array(picture.grey.shape)
    inside = np.argwhere(picture.labels[::2, ::2] == 1) * 2
    on_lesion = len(inside) and random.random() < 0.4
    centre, reach = random.uniform(0.15, 0.7, 2) * shape, random.uniform(0.05, 0.2) * shape.min()
    arm, angle, dotted = (
        shape.max() * random.uniform(0.008, 0.016),
        random.normal(0, 0.4),
        random.random() < 0.5,
    )
    for turn in range(random.integers(1, 3)):
        way = np.array([np.sin(angle + turn * np.pi / 2), np.cos(angle + turn * np.pi / 2)])
        ends = (
            inside[[(inside @ way).argmin(), (inside @ way).argmax()]]
            if on_lesion
            else centre + np.outer([-reach, reach], way)
        )
        for row, column in ends:
            for down, across in ((arm, arm), (arm, -arm)) if turn else ((arm, 0), (0, arm)):
                pen.line([column - across, row - down, column + across, row + down], fill=1.0, width=2)
        for row, column in np.linspace(ends[0], ends[1], 14) if dotted else ():
            pen.rectangle([column, row, column + 1, row + 1], fill=1.0)
    return Picture(np.array(image), picture.labels)
