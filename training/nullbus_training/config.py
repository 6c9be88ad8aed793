"""The settings of one training run. They are validated, and saved with it."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from nullbus_model.config import PRESETS, NetworkConfig, Preset, Settings
from nullbus_training.folds import FOLDS
from nullbus_training.sample import DataError

Changes = Mapping[str, Any]


class Recipe(Settings):
    """How a network learns.

    Attributes:
        learning_rate: For the new layers. It warms up, holds, then falls in a straight line to zero.
        cnn_learning_rate: For the pretrained ResNet.
        vit_learning_rate: For the ViT's last block; each earlier block has 0.85 of the next one's.
        augment: Vary geometry and the scanner's look, paste lesions, and cut lesion-free crops.
        place_words: Add words for place and size, made from the mask, to some global prompts.
        cross_entropy: Its weight beside the Dice loss.
        click_rounds: Passes that correct the network's own outline with a new click.
        pretrained: Start from the backbones' published weights, which are downloaded once.
    """

    epochs: int = Field(gt=0)
    batch_size: int = Field(gt=0)
    learning_rate: float = Field(gt=0)
    cnn_learning_rate: float = Field(ge=0)
    vit_learning_rate: float = Field(ge=0)
    weight_decay: float = Field(default=0.05, ge=0)
    augment: bool = True
    place_words: bool
    cross_entropy: float = Field(ge=0)
    click_rounds: int = Field(ge=0)
    pretrained: bool = True


RECIPES: dict[Preset, Recipe] = {
    "compact": Recipe(
        epochs=20,
        batch_size=8,
        learning_rate=1.2e-3,
        cnn_learning_rate=3e-4,
        vit_learning_rate=7e-5,
        place_words=True,
        cross_entropy=1.0,
        click_rounds=2,
    ),
    "paper": Recipe(
        epochs=20,
        batch_size=4,
        learning_rate=3e-4,
        cnn_learning_rate=1e-4,
        vit_learning_rate=0,
        place_words=False,
        cross_entropy=0,
        click_rounds=0,
    ),
}


class RunConfig(Settings):
    """What is trained, on what, and how.

    Attributes:
        fold: The fold that is held out, or `None` to train on all.
        leave_out: Data sets that are held out whole.
        paper_protocol: Folds by image, no normal images, prompts from the tables only, scored at 352 px.
        text_only: Train only on the images that have a text prompt.
        architecture: "u-resnet" is the paper's baseline: a U-Net on the local path's ResNet, with no prompt.
        start_from: A checkpoint of the same network to train on from, in place of the backbones.
    """

    data: tuple[Path, ...]
    fold: int | None = Field(default=0, ge=0, lt=FOLDS)
    leave_out: tuple[str, ...] = ()
    paper_protocol: bool = False
    text_only: bool = False
    architecture: Literal["nullbus", "u-resnet"] = "nullbus"
    start_from: Path | None = None
    seed: int = Field(default=0, ge=0, lt=2**32)
    network: NetworkConfig = PRESETS["compact"]
    recipe: Recipe = RECIPES["compact"]

    @model_validator(mode="after")
    def _check_parts_fit(self) -> Self:
        network = self.network
        stride = 2 ** len(network.decoder_widths)
        plain = network.text == "none" and not (network.pointing or network.global_path)
        for is_wrong, cause in (
            (not (network.global_path or network.local_path), "a network needs a global or a local path"),
            (network.pointing and not network.local_path, "network.pointing needs the local path"),
            (network.size <= 0 or network.size % stride, f"network.size must be a multiple of {stride}"),
            (self.architecture == "u-resnet" and not plain, "use the variant u-resnet for that architecture"),
            (self.architecture == "u-resnet" and self.start_from, "u-resnet cannot use start_from"),
            (self.paper_protocol and self.recipe.place_words, "the paper's protocol has no place_words"),
        ):
            if is_wrong:
                raise ValueError(cause)
        return self

    def changed(self, changes: Changes, *, source: str = "The settings") -> "RunConfig":
        """A copy with some values replaced, at any depth, and validated again."""
        try:
            return RunConfig.model_validate(_merged(self.model_dump(), changes))
        except ValidationError as error:
            first = error.errors()[0]
            cause = "no such setting" if first["type"] == "extra_forbidden" else first["msg"]
            parts = (source, ".".join(map(str, first["loc"])), cause.removeprefix("Value error, "))
            raise DataError(
                f"{': '.join(filter(None, parts))}. See the settings in docs/training.md."
            ) from None


def read_changes(path: Path) -> dict[str, Any]:
    """Some or all of a run's settings, from TOML or from JSON such as a run's own `config.json`."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        return {**(json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text))}
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except (ValueError, TypeError) as error:
        raise DataError(f"{path} is not a .toml or .json file of settings ({error}). Correct it.") from None


def _merged(old: Changes, new: Changes) -> dict[str, Any]:
    both = [key for key, value in new.items() if isinstance(value, dict) and isinstance(old.get(key), dict)]
    return {**old, **new, **{key: _merged(old[key], new[key]) for key in both}}
