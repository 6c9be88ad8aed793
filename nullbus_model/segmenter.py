"""The front door to the model."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from nullbus_model.checkpoint import ModelInfo, checkpoint_path, read_model_info
from nullbus_model.device import choose_device, half_type, is_out_of_memory, map_on_cores
from nullbus_model.errors import PromptError, ScanError
from nullbus_model.grey import to_grey
from nullbus_model.network.nullbus import NullBUS
from nullbus_model.network.storage import load_network
from nullbus_model.outline import extent, outline_pointed
from nullbus_model.pane import Look, Pane, see_panes
from nullbus_model.prompt import Prompt
from nullbus_model.scan import Region
from nullbus_model.search import segment_unpointed
from nullbus_model.segmentation import Segmentation, check_threshold, number_lesions
from nullbus_model.tissue import find_tissue
from nullbus_model.view import View, bounding_box

T = TypeVar("T")

# Enough for the case on screen, the next, and a step back.
_REMEMBERED = 4
_CPU_BATCH, _GPU_BATCH = 8, 16


@dataclass
class _Seen:
    """The work that calls on one image share. It is known by content, since hosts edit arrays in place."""

    key: tuple[object, ...]
    grey: NDArray[np.float32]
    regions: tuple[Region, ...]
    panes: dict[View, Pane]

    @property
    def tissue(self) -> list[View]:
        return [_view_of(region, self.shape) for region in self.regions]

    @property
    def shape(self) -> tuple[int, int]:
        return self.grey.shape[0], self.grey.shape[1]


class Segmenter:
    """A loaded model. It is safe to call from several threads.

    Example:
        >>> from nullbus_model.phantom import speckle_phantom
        >>> image, _ = speckle_phantom()
        >>> int(Segmenter.load().segment(image, Prompt(include=[(176, 300)])).labels.max())
        1
    """

    def __init__(
        self,
        network: NullBUS,
        info: ModelInfo,
        *,
        device: str = "auto",
        threshold: float = 0.5,
        mixed: bool | None = None,
    ) -> None:
        self.info, self.threshold, self.device = info, check_threshold(threshold), choose_device(device)
        self._network = network.eval().requires_grad_(False)
        self._lock = threading.Lock()
        self._seen: list[_Seen] = []
        self._notes: tuple[str, ...] = ()
        self._mixed = mixed
        self._run(self._move)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        device: str = "auto",
        threshold: float = 0.5,
        mixed: bool | None = None,
    ) -> "Segmenter":
        """Load a checkpoint, by default the bundled model.

        Args:
            device: "auto" is CUDA, else MPS, else the CPU.
            mixed: Whether the ViT computes in 16 bits; by default, where the hardware has them built in.
        """
        network, _ = load_network(checkpoint_path(path))
        return cls(network, read_model_info(path), device=device, threshold=threshold, mixed=mixed)

    def segment(
        self,
        image: ArrayLike,
        prompt: Prompt | None = None,
        *,
        regions: Sequence[Region] | None = (),
        threshold: float | None = None,
    ) -> Segmentation:
        """Outline the lesions of an (H, W), (H, W, 3) or (H, W, 4) image.

        With a box, an include point or a mask, or with words for place or size, the result holds that one
        lesion. Otherwise it holds every lesion found, perhaps none, less those under exclude points.

        Args:
            regions: The panes of tissue. Without them, they are found from the pixels.
        """
        return self.segment_batch([image], [prompt], regions=[regions], threshold=threshold)[0]

    def segment_batch(
        self,
        images: Sequence[ArrayLike],
        prompts: Sequence[Prompt | None] | None = None,
        *,
        regions: Sequence[Sequence[Region] | None] | None = None,
        threshold: float | None = None,
    ) -> list[Segmentation]:
        """`segment` for each image, with its own prompt and regions.

        On a CPU each core takes an image of its own, and on a GPU they share the ViT's pass.
        """
        threshold = check_threshold(self.threshold if threshold is None else threshold)
        prompts = [None] * len(images) if prompts is None else prompts
        regions = [()] * len(images) if regions is None else regions
        if not len(images) == len(prompts) == len(regions):
            raise PromptError(
                f"Give one prompt and one list of regions for each of the {len(images)} images."
            )
        asked = [self._checked(prompt) for prompt in prompts]

        @torch.inference_mode()
        def answer(batch: Sequence[int]) -> list[Segmentation]:
            seen = [self._recall(images[k], regions[k] or ()) for k in batch]
            views = [_views_for(one, asked[k]) for one, k in zip(seen, batch, strict=True)]
            self._see(seen, views)
            return [
                self._answer(one, place, asked[k]).at_threshold(threshold)
                for one, place, k in zip(seen, views, batch, strict=True)
            ]

        def answer_all(batch: range) -> list[Segmentation]:
            results = map_on_cores(lambda k: answer([k])[0], batch) if self.device == "cpu" else answer(batch)
            notes, self._notes = self._notes, ()
            return [replace(result, notes=notes) for result in results]

        step, indices = self.batch_size, range(len(images))
        return [
            result
            for start in indices[::step]
            for result in self._run(answer_all, indices[start : start + step])
        ]

    @property
    def batch_size(self) -> int:
        """How many images `segment_batch` needs to keep the hardware busy."""
        threads = torch.get_num_threads()
        return threads * max(_CPU_BATCH // threads, 1) if self.device == "cpu" else _GPU_BATCH

    def prepare(self, image: ArrayLike, *, regions: Sequence[Region] | None = ()) -> None:
        """Do an image's shared work now, so that the first click on it is as quick as the next."""
        self._run(lambda: self._see([seen := self._recall(image, regions or ())], [seen.tissue]))

    def _run(self, work: Callable[..., T], *arguments: Any) -> T:
        with self._lock, torch.no_grad():
            try:
                return work(*arguments)
            except RuntimeError as error:
                if self.device == "cpu" or not is_out_of_memory(error):
                    raise
            self.device, self._notes = (
                "cpu",
                ("The GPU ran out of memory, so the model now runs on the CPU.",),
            )
            self._seen.clear()
            self._move()
            return work(*arguments)

    def _move(self) -> None:
        self._half = half_type(self.device, mixed=self._mixed)
        self._network.to(self.device, torch.float32, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if self._half and self._network.global_path:
            # Otherwise each pass would round these weights again.
            for layer in self._network.global_path.encoder.modules():
                if isinstance(layer, torch.nn.Linear):
                    layer.to(self._half)

    def _checked(self, prompt: Prompt | None) -> Prompt:
        if prompt is None:
            return Prompt()
        if not isinstance(prompt, Prompt):
            raise PromptError(
                f"The prompt must be a Prompt, such as Prompt(local_text='oval'), not {prompt!r:.40}."
            )
        if refused := [name for name in prompt.used if name not in self.info.prompts]:
            takes = ", ".join(self.info.prompts) or "no prompt"
            raise PromptError(
                f"The model {self.info.name} cannot take {', '.join(refused)}. It takes {takes}."
            )
        return prompt

    def _recall(self, image: ArrayLike, regions: Sequence[Region]) -> _Seen:
        pixels = np.asarray(image)
        key = (pixels.shape, pixels.dtype, tuple(regions), pixels.tobytes())
        if not (seen := next((one for one in self._seen if one.key == key), None)):
            grey = to_grey(pixels)
            seen = _Seen(key, grey, tuple(regions) or find_tissue(grey), {})
        # A new list, since a batch's other threads may be reading the old one.
        self._seen = [*(one for one in self._seen if one is not seen), seen][-_REMEMBERED:]
        return seen

    def _see(self, images: Sequence[_Seen], views: Sequence[Sequence[View]]) -> None:
        new = [
            (seen, view)
            for seen, own in zip(images, views, strict=True)
            for view in own
            if view not in seen.panes
        ]
        panes = see_panes(self._network, [(seen.grey, view) for seen, view in new], self._half) if new else []
        for (seen, view), pane in zip(new, panes, strict=True):
            seen.panes[view] = pane

    def _look_at(self, seen: _Seen, view: View) -> Look:
        self._see([seen], [[view]])
        return Look(self._network, seen.panes[view], Prompt())

    def _answer(self, seen: _Seen, views: Sequence[View], prompt: Prompt) -> Segmentation:
        looks = [Look(self._network, seen.panes[view], prompt) for view in views]
        if prompt.points_at_lesion:
            probability, confidence = outline_pointed(looks[0], prompt, seen.shape)
            labels = number_lesions(probability, 0.5, single=True)
            result = Segmentation(
                labels=labels,
                probability=probability,
                confidence=(confidence,) * int(labels.any()),
                presence=looks[0].pane.presence or 1.0,
                single=True,
            )
        else:
            result = segment_unpointed(looks, prompt, seen.shape, partial(self._look_at, seen))
        texts = filter(None, (prompt.global_text, prompt.local_text))
        ignored = tuple(words for text in texts for words in self._network.text.ignored(text))
        return replace(result, ignored=ignored, regions=seen.regions)


def _view_of(region: Region, shape: tuple[int, ...]) -> View:
    view = View(*map(int, region.box))
    if not (0 <= view.top < view.bottom <= shape[0] and 0 <= view.left < view.right <= shape[1]):
        raise ScanError(
            f"The region {region.box} does not fit an image of shape {shape}. Give this scan's own."
        )
    return view


def _views_for(seen: _Seen, prompt: Prompt) -> list[View]:
    """Every pane, or the one pointed at. A prompt that lies in no one pane gets the whole image."""
    prompt.check_fits(seen.shape)
    if not prompt.points_at_lesion:
        return seen.tissue
    top, left, bottom, right = extent(prompt)
    middle = (
        (max(top, 0) + min(bottom, seen.shape[0]) - 1) / 2,
        (max(left, 0) + min(right, seen.shape[1]) - 1) / 2,
    )
    points = [middle, *prompt.include]
    if prompt.mask is not None:
        top, left, bottom, right = bounding_box(prompt.mask)
        points += [(top, left), (bottom - 1, right - 1)]
    holding = [view for view in seen.tissue if all(map(view.holds, points))]
    return holding[:1] or [View(0, 0, *seen.shape)]
