"""The paper's ablations, the tests of its claim about null prompts, and its baseline, as changed settings."""

import re
from collections.abc import Sequence
from pathlib import Path

from nullbus_model.config import PRESETS, Preset
from nullbus_training.config import RECIPES, Changes, RunConfig, read_changes
from nullbus_training.sample import DataError

_NO_PLACE_WORDS = {"recipe": {"place_words": False}}
VARIANTS: dict[str, Changes] = {
    "full": {},
    "no-text": {"network": {"text": "none"}, **_NO_PLACE_WORDS},
    # Clicks enter through the local path, and the finder is a part of the global one.
    "no-local": {"network": {"local_path": None, "pointing": False}},
    "no-global": {"network": {"global_path": None, "finder": False}},
    "zero-nulls": {"network": {"learned_nulls": False}},
    "text-only": {"text_only": True},
    "u-resnet": {
        "architecture": "u-resnet",
        "network": {"text": "none", "global_path": None, "finder": False, "pointing": False},
        **_NO_PLACE_WORDS,
    },
}
_DROPOUT = r"dropout-(\d*\.?\d+)"


def expand(names: Sequence[str]) -> list[str]:
    """With "all" spelt out. No name at all is the full model."""
    spelt = (one for name in names for one in (VARIANTS if name == "all" else [name]))
    return list(dict.fromkeys(spelt)) or ["full"]


def method_name(name: str, variant: str) -> str:
    return name if variant == "full" else f"{name}-{variant}"


def base_of(method: str) -> str | None:
    """The method of which this is an ablation, by its name. The baseline is none."""
    ablations = [name for name in VARIANTS if name not in ("full", "u-resnet")]
    found = re.fullmatch(rf"(.+)-(?:{'|'.join([*ablations, _DROPOUT])})", method)
    return found[1] if found else None


def reference_of(method: str) -> str:
    """The method that was run with the same settings, if this is an ablation or the baseline."""
    return base_of(method) or method.removesuffix("-u-resnet")


def configure(
    data: Sequence[Path],
    *,
    preset: Preset = "compact",
    file: Path | None = None,
    variant: str | None = None,
    options: Changes | None = None,
) -> RunConfig:
    """A preset, changed by a file of settings, then by a variant, then by the command line's options."""
    config = RunConfig(data=(), network=PRESETS[preset], recipe=RECIPES[preset])
    if file:
        config = config.changed(read_changes(file), source=str(file))
    if variant:
        config = config.changed(_changes(variant, config), source=f"The variant {variant}")
    if (options or {}).get("paper_protocol"):
        config = config.changed(_NO_PLACE_WORDS)
    return config.changed({**(options or {}), "data": [path.resolve() for path in data]})


def _changes(variant: str, config: RunConfig) -> Changes:
    if rate := re.fullmatch(_DROPOUT, variant):
        return {"network": {"prompt_dropout": float(rate[1])}}
    if variant not in VARIANTS:
        raise DataError(f"There is no variant {variant!r}. Choose from: {', '.join(VARIANTS)}, dropout-RATE.")
    changes = VARIANTS[variant]
    if variant == "u-resnet" and config.network.pointing:
        # It has no second, closer look, so it gets its one look at twice the size.
        return {**changes, "network": changes["network"] | {"size": 2 * config.network.size}}
    return changes
