"""Turn a sample into what one training step needs: views of it, prompts and targets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch.utils.data import Dataset

from nullbus_model.config import NetworkConfig
from nullbus_model.place import Place, best_described
from nullbus_model.prompt import Point
from nullbus_model.view import MARGIN, bounding_box, resize
from nullbus_training import augment
from nullbus_training.augment import Picture
from nullbus_training.config import Recipe
from nullbus_training.pointing import Mask, loose_box, point_in, rough_outline
from nullbus_training.sample import Sample

# Images are kept in memory, at 8 bits and no larger than this.
_LONGEST_SIDE = 640
# The share of crops that are clicked towards a bent copy of the truth. On images that the network has learnt,
# clicks have little to correct; a real reader's have more, and must count for more than the picture.
_OTHER_READER = 0.35
Example = dict[str, Any]


class Examples(Dataset[Example]):
    """Each item is a fresh variation of one pane of a sample, drawn from torch's generator.

    It always has the whole image. For a network that takes clicks it also has a crop around one lesion,
    with a box, a rough outline, or the request to start from the network's own first outline.

    Args:
        at_least: The least length. To reach it, the panes are repeated, and the remainder is drawn by chance.
    """

    def __init__(
        self, samples: Sequence[Sample], network: NetworkConfig, recipe: Recipe, *, at_least: int = 0
    ) -> None:
        self.network, self.recipe, self._at_least = network, recipe, at_least
        self.samples: list[Sample] = []
        self._stored = []
        for sample, (grey, labels) in ((one, pane) for one in samples for pane in one.panes()):
            self.samples.append(sample)
            if (scale := _LONGEST_SIDE / max(grey.shape)) < 1:
                shape = (round(grey.shape[0] * scale), round(grey.shape[1] * scale))
                rows, columns = (
                    ((np.arange(side) + 0.5) * whole / side).astype(int)
                    for side, whole in zip(shape, grey.shape, strict=True)
                )
                grey, labels = resize(grey, shape), labels[np.ix_(rows, columns)]
            self._stored.append((np.rint(grey * 255).astype(np.uint8), labels))
        self._donors = [index for index, (_, labels) in enumerate(self._stored) if (labels == 1).any()]

    def __len__(self) -> int:
        return max(len(self.samples), self._at_least)

    def __getitem__(self, index: int) -> Example:
        random = np.random.default_rng(int(torch.randint(2**62, ())))
        count = len(self.samples)
        index = index % count if index < len(self) - len(self) % count else int(random.integers(count))
        sample, picture = self.samples[index], self._picture(index)
        had_lesion = picture.labels.any()
        if self.recipe.augment:
            picture = self._varied(picture, random)
        numbers = [
            number for number in range(1, picture.labels.max() + 1) if (picture.labels == number).any()
        ]
        lesions = [picture.labels == number for number in numbers]
        chosen = int(random.integers(len(lesions))) if lesions else 0
        # The table's words hold only for the lesion that they were written about.
        described = bool(numbers and numbers[chosen] == 1) == had_lesion
        global_text, local_text = (
            self._some_of(text if described else None, random)
            for text in (sample.global_text, sample.local_text)
        )

        target = picture.labels > 0
        if lesions and self.recipe.place_words and random.random() < (0.7 if len(lesions) > 1 else 0.3):
            places = [Place.of(lesion) for lesion in lesions]
            words = _place_words(
                places[chosen] if random.random() < 0.93 else Place(*random.random(3) * (1, 1, 0.5)), random
            )
            global_text = ", ".join(filter(None, [*words, global_text]))
            chosen = best_described(places, words)
            target = lesions[chosen]

        view, size = picture.view, self.network.size
        example = {
            "global_text": global_text,
            "local_text": local_text,
            "has_lesion": bool(lesions),
            "seen": view.take(picture.grey, self.network.global_size)[None],
            "whole": view.take(picture.grey, size)[None],
            "found_target": view.take(target, size)[None],
        }
        if self.network.pointing:
            lesion = lesions[chosen] if lesions else target
            clicks = (
                [point_in(lesion, random if random.random() < 0.6 else None)[0]]
                if lesions and random.random() < 0.5
                else []
            )
            example |= {
                "whole_maps": view.prompt_maps(size, include=clicks),
                "whole_target": view.take(lesion, size)[None] if clicks else example["found_target"],
                **self._crop(picture, lesion, clicks, alone=len(lesions) == 1, random=random),
            }
        return example

    def _picture(self, index: int) -> Picture:
        grey, labels = self._stored[index]
        return Picture(np.divide(grey, 255, dtype=np.float32), labels)

    def _varied(self, picture: Picture, random: Generator) -> Picture:
        strip = None
        if self.network.finder and picture.labels.any() and random.random() < 0.35:
            strip = augment.lesion_free_view(picture.labels)
        picture = picture.cut(strip or picture.view)
        if random.random() < (0.7 if strip else 0.25):
            picture = augment.mirror(picture, random)
        picture = augment.move(picture, random)
        # The same tissue, met with a lesion and without, leaves only the lesion to tell the two apart.
        if self._donors and random.random() < (0.12 if picture.labels.any() else 0.27):
            picture = augment.paste_lesion(picture, self._picture(random.choice(self._donors)), random)
        if random.random() < 0.25:
            picture = augment.cast_shadow(picture, random)
        picture = Picture(augment.rescan(picture.grey, random), picture.labels)
        return augment.draw_calipers(picture, random) if random.random() < 0.15 else picture

    def _some_of(self, text: str | None, random: Generator) -> str:
        """Users seldom give every descriptor."""
        phrases = text.split(", ") if text else []
        if self.recipe.augment and random.random() < 0.5:
            phrases = [phrase for phrase in phrases if random.random() < 0.5]
        return ", ".join(phrases)

    def _crop(
        self, picture: Picture, lesion: Mask, clicks: list[Point], *, alone: bool, random: Generator
    ) -> Example:
        size, view, box = self.network.size, picture.view, None
        start = random.choice(["own", "box", "rough"], p=[0.45, 0.35, 0.2])
        if start == "own" and not (clicks or alone):
            start = "rough"
        if lesion.any() and start == "box":
            box = loose_box(lesion, random, 0.05 if random.random() < 0.7 else 0.15)
            view = view.around(box, tuple(random.uniform(0.6, 1.5, 4) * MARGIN))
        elif lesion.any():
            # Widely varied, since a crop that is always in step with the lesion would give its size away.
            margins = np.exp(random.normal(0, 0.55, 4) + random.normal(0, 0.35)) * MARGIN
            view = view.around(bounding_box(lesion), tuple(margins))
        target = corrected = view.take(lesion, size)
        if self.recipe.augment and (target > 0.5).any() and random.random() < _OTHER_READER:
            corrected = rough_outline(target > 0.5, random).astype(np.float32)
        maps = view.prompt_maps(
            size, include=clicks if start == "own" or random.random() < 0.2 else (), box=box
        )
        if start == "rough" and (target > 0.5).any():
            maps[-1] = rough_outline(target > 0.5, random)
        return {
            "crop": view.take(picture.grey, size)[None],
            "crop_maps": maps,
            "crop_target": target[None],
            "click_target": corrected[None],
            "window": np.array(picture.view.window(view.box), np.float32),
            "from_own": bool(start == "own"),
        }


def _place_words(place: Place, random: Generator) -> list[str]:
    return [word for word in place.words if random.random() < 0.6] or [place.words[-1]]
