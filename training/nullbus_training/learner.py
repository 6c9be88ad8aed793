"""One training step, and the optimiser."""

import re
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from lightning import LightningModule
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from nullbus_model.network.blocks import resample
from nullbus_model.network.nullbus import NullBUS
from nullbus_model.view import View
from nullbus_training.config import Recipe
from nullbus_training.pointing import next_click

# The share of crops that get no global features, so that clicks are obeyed where the ViT is wrong.
_BLIND = 0.15

Network = TypeVar("Network", bound=nn.Module)


def dice_loss(logits: Tensor, target: Tensor) -> Tensor:
    """1 - (2<p, y> + e) / (|p| + |y| + e), for each image."""
    probability = logits.float().sigmoid().flatten(1)
    target = target.flatten(1)
    return 1 - (2 * (probability * target).sum(dim=1) + 1) / (probability.sum(dim=1) + target.sum(dim=1) + 1)


class Learner(LightningModule, Generic[Network]):
    """The step and the optimiser that every method shares, so that only the networks differ."""

    def __init__(self, network: Network, recipe: Recipe, *, seed: int = 0) -> None:
        super().__init__()
        self.network, self.recipe, self.seed = network.train(), recipe, seed
        # The layout of the feature maps. Otherwise each convolution reorders its weights in each pass.
        network.to(memory_format=torch.channels_last)

    def on_train_epoch_start(self) -> None:
        """Seeded by the epoch, so that a resumed run does not repeat the first epoch's variations."""
        torch.manual_seed(hash((self.seed, self.current_epoch, self.global_rank)) % 2**63)

    def training_step(self, batch: dict[str, Any], _: int) -> Tensor:
        losses = self.losses(batch)
        total = torch.stack(list(losses.values())).sum()
        count = len(batch["whole"])
        # Not averaged across processes, which need not have the same losses in a step.
        self.log_dict(losses, on_step=False, on_epoch=True, batch_size=count)
        self.log("loss", total, on_step=False, on_epoch=True, batch_size=count, prog_bar=True)
        return total

    def losses(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        raise NotImplementedError

    def _learning_rate(self, name: str) -> float:
        raise NotImplementedError

    def configure_optimizers(self) -> Any:
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, parameter in self.network.named_parameters():
            if parameter.requires_grad:
                decay = self.recipe.weight_decay if parameter.ndim > 1 else 0.0
                groups.setdefault((self._learning_rate(name), decay), []).append(parameter)
        optimiser = torch.optim.AdamW(
            [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()],
            betas=(0.9, 0.99),
            fused=True,
        )
        steps = self.trainer.estimated_stepping_batches
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser,
            lambda step: min((step + 1) / min(60, 0.1 * steps + 1), 1, (steps - step) / (0.6 * steps)),
        )
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


class NullbusLearner(Learner[NullBUS]):
    """Runs the ViT once an image, then the local path on the whole image and on a crop, as a user would."""

    def losses(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        network, has_lesion = self.network, batch["has_lesion"]
        z_g, z_l = network.text(batch["global_text"], batch["local_text"])
        tokens = network.see(batch["seen"])
        f_g = network.context(tokens, z_g)
        whole = network.outline(batch["whole"], f_g, z_l, maps=batch.get("whole_maps"))
        losses = {"whole": self._mask_loss(whole, batch.get("whole_target", batch["found_target"]))}
        if network.finder and tokens is not None:
            rough = functional.interpolate(network.finder(f_g), whole.shape[2:], mode="bilinear")
            losses["rough"] = self._mask_loss(rough, batch["found_target"])
            presence = network.finder.presence(tokens).float()
            losses["presence"] = 0.5 * functional.binary_cross_entropy_with_logits(
                presence, has_lesion.float()
            )
        if network.config.pointing and has_lesion.any():
            crops = {name: value[has_lesion] for name, value in batch.items() if isinstance(value, Tensor)}
            losses |= self._crop_losses(
                crops, whole[has_lesion], None if f_g is None else f_g[has_lesion], z_l[has_lesion]
            )
        return losses

    def _crop_losses(
        self, batch: dict[str, Tensor], whole: Tensor, f_g: Tensor | None, z_l: Tensor
    ) -> dict[str, Tensor]:
        maps, target, windows = batch["crop_maps"], batch["click_target"], batch["window"]
        own = resample(whole.detach().float().sigmoid(), windows, maps.shape[-1]) > 0.5
        maps[batch["from_own"], -1:] = own[batch["from_own"]].float()
        if f_g is not None:
            f_g = f_g * (torch.rand(len(f_g), 1, 1, 1, device=f_g.device) > _BLIND)
        random = np.random.default_rng(int(torch.randint(2**62, ())))
        logits = self.network.outline(batch["crop"], f_g, z_l, windows=windows, maps=maps)
        losses = {"crop": self._mask_loss(logits, batch["crop_target"])}
        for number in range(1, self.recipe.click_rounds + 1):
            maps = _with_corrections(maps, logits > 0, target > 0.5, random)
            logits = self.network.outline(batch["crop"], f_g, z_l, windows=windows, maps=maps)
            near_clicks = maps[:, 1:2] + maps[:, 3:4]
            losses[f"click_{number}"] = self._mask_loss(logits, target, weight=1 + 5 * near_clicks)
        return losses

    def _mask_loss(self, logits: Tensor, target: Tensor, weight: Tensor | None = None) -> Tensor:
        """With a finder, a normal image is left to it: Dice there would teach the outline to be timid."""
        dice = dice_loss(logits, target)
        if self.network.finder:
            dice = dice * (target.flatten(1).amax(dim=1) > 0)
        entropy = functional.binary_cross_entropy_with_logits(logits.float(), target, weight)
        return dice.mean() + self.recipe.cross_entropy * entropy

    def _learning_rate(self, name: str) -> float:
        if (path := self.network.config.global_path) and ".vit." in name:
            block = int(found[1]) if (found := re.search(r"blocks\.(\d+)", name)) else -1
            return self.recipe.vit_learning_rate * 0.85 ** (max(path.layers) - block)
        return (
            self.recipe.cnn_learning_rate
            if name.startswith("local_path.stages")
            else self.recipe.learning_rate
        )


def _with_corrections(maps: Tensor, outlines: Tensor, truths: Tensor, random: Generator) -> Tensor:
    """The prompts after a user has seen each outline and clicked on its worst errors."""
    size = maps.shape[-1]
    view, added = View(0, 0, size, size), []
    for outline, truth in zip(outlines[:, 0].cpu().numpy(), truths[:, 0].cpu().numpy(), strict=True):
        clicks: dict[bool, list[tuple[float, float]]] = {True: [], False: []}
        pending = outline.copy()
        for _ in range(random.choice([1, 2, 3, 5], p=[0.4, 0.25, 0.2, 0.15])):
            if click := next_click(truth, pending, random if random.random() < 0.3 else None):
                (row, column), include = click
                clicks[include].append((row, column))
                near = np.s_[
                    max(int(row) - size // 8, 0) : int(row) + size // 8,
                    max(int(column) - size // 8, 0) : int(column) + size // 8,
                ]
                pending[near] = truth[near]
        added.append(view.prompt_maps(size, include=clicks[True], exclude=clicks[False], mask=outline))
    corrected = torch.from_numpy(np.stack(added)).to(maps)
    corrected[:, :-1] = torch.maximum(corrected[:, :-1], maps[:, :-1])
    return corrected
