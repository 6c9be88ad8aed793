"""The network's passes over one pane of tissue. Arrays go in and come out; tensors stay here."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nullbus_model.grey import to_grey
from nullbus_model.lexicon import parse
from nullbus_model.network.nullbus import NullBUS
from nullbus_model.prompt import Prompt
from nullbus_model.terms import PLACE_CATEGORIES
from nullbus_model.view import View, resize

# In false alarms. It was chosen on fold 0, to leave under 3% of lesion images with no mask.
_COST_OF_A_MISS = 2


@dataclass(frozen=True)
class Pane:
    """What is worked out once for a pane, whatever the prompts.

    Attributes:
        view: Where it lies in the image.
        grey: Its pixels, stretched over their own range, so that the screen around them has no say.
        presence: That it holds a lesion, where the network can tell. Below 0.5 it is called normal.
    """

    view: View
    grey: NDArray[np.float32]
    tokens: Tensor | None
    presence: float | None


def see_panes(
    network: NullBUS, places: Sequence[tuple[NDArray[np.float32], View]], half: torch.dtype | None = None
) -> list[Pane]:
    """Run the ViT on each (grey image, view), as one batch.

    Args:
        half: A 16-bit type for it. It is most of the work, and the edges are drawn later, in 32 bits.
    """
    greys = [grey if view.shape == grey.shape else to_grey(grey[view.slices]) for grey, view in places]
    size = network.config.global_size
    batch = _tensor(network, np.stack([resize(grey, (size, size)) for grey in greys])[:, None])
    with torch.autocast(batch.device.type, half) if half else nullcontext():
        tokens = network.see(batch)
    tokens = None if tokens is None else tokens.float()
    presence = None
    if network.finder and tokens is not None:
        presence = (network.finder.presence(tokens) + math.log(_COST_OF_A_MISS)).sigmoid().tolist()
    return [
        Pane(view, grey, None if tokens is None else tokens[k : k + 1], presence[k] if presence else None)
        for k, (grey, (_, view)) in enumerate(zip(greys, places, strict=True))
    ]


class Look:
    """One pane, seen with one request's texts."""

    def __init__(self, network: NullBUS, pane: Pane, prompt: Prompt) -> None:
        self.pane, self.size, self.can_crop = pane, network.config.size, network.config.pointing
        self._network, self._texts = network, (prompt.global_text, prompt.local_text)
        z_g, self._z_l = network.text([prompt.global_text], [prompt.local_text])
        self._f_g = network.context(pane.tokens, z_g)

    @property
    def place_words(self) -> list[str]:
        """The words for place and size in either text, for a model that reads the lexicon."""
        terms = (term for text in self._texts for term in parse(text).terms)
        return [
            term.name
            for term in terms
            if term.category in PLACE_CATEGORIES and term.name in self._network.config.terms
        ]

    def rough(self) -> NDArray[np.float32] | None:
        """The global path's own logits over the whole pane, where it has a head for them."""
        if not self._network.finder:
            return None
        return resize(self._network.finder(self._f_g)[0, 0].float().cpu().numpy(), (self.size, self.size))

    def outline(self, view: View, maps: NDArray[np.float32] | None = None) -> NDArray[np.float32]:
        """Logits for a view within the pane, given `View.prompt_maps`."""
        network, whole = self._network, self.pane.view
        grey = view.moved(-whole.top, -whole.left).take(self.pane.grey, self.size)
        logits = network.outline(
            _tensor(network, grey[None, None]),
            self._f_g,
            self._z_l,
            windows=_tensor(network, [whole.window(view.box)]),
            maps=None if maps is None else _tensor(network, maps[None]),
        )
        return logits[0, 0].float().cpu().numpy()


def _tensor(network: NullBUS, values: Any) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32, device=network.decoder.head.weight.device)
