"""Where a run takes place. None of this is among its settings, so a run may resume on another machine."""

import multiprocessing
import os
from dataclasses import dataclass
from typing import Any

import torch
from lightning.pytorch.utilities import suggested_max_num_workers
from torch.utils.data import DataLoader, RandomSampler

from nullbus_model.device import choose_device, half_type
from nullbus_training.examples import Example, Examples
from nullbus_training.sample import DataError

_MOST_WORKERS = 8
_PRECISIONS = {None: "32-true", torch.bfloat16: "bf16-mixed", torch.float16: "16-mixed"}


@dataclass(frozen=True, kw_only=True)
class Hardware:
    """The processes of one run.

    Attributes:
        devices: The GPUs, or CPU processes, on each machine. Each takes a whole batch.
        nodes: The machines. With more than one, a launcher such as SLURM or torchrun starts the command.
        workers: Further processes, for each device, that prepare batches; by default, a CUDA device gets
            its share of the spare cores, up to 8, where processes are forked; others get none.
        mixed: Whether to compute in 16 bits; by default, where the hardware has them.
    """

    device: str = "auto"
    devices: int = 1
    nodes: int = 1
    workers: int | None = None
    mixed: bool | None = None

    @property
    def is_launched(self) -> bool:
        """Whether other copies of this command are running, so that this one must not do their work too."""
        return (
            self.nodes > 1 or max(int(os.environ.get(name, 1)) for name in ("WORLD_SIZE", "SLURM_NTASKS")) > 1
        )

    def trainer_options(self) -> dict[str, Any]:
        device = choose_device(self.device)
        accelerator, _, index = device.partition(":")
        most = {"cuda": 1 if index else torch.cuda.device_count(), "mps": 1}.get(accelerator, self.devices)
        if self.devices > most:
            raise DataError(
                f"{self.devices} devices were asked for, and {self.device} has {most}. Ask for fewer."
            )
        # A batch with no lesion leaves the layers for clicks unused. Spawned processes end with the fit,
        # which leaves this one to score each image once.
        several = "ddp" if self.is_launched else "ddp_spawn" if self.devices > 1 else None
        return {
            "accelerator": accelerator,
            "devices": [int(index)] if index else self.devices,
            "num_nodes": self.nodes,
            "strategy": f"{several}_find_unused_parameters_true" if several else "auto",
            "precision": _PRECISIONS[half_type(device, mixed=self.mixed)],
        }

    def loader(self, examples: Examples, batch_size: int, *, steps: int | None = None) -> DataLoader[Example]:
        """Batches in a random order: one pass over the examples, or as many as `steps`."""
        sampler = RandomSampler(examples, num_samples=None if steps is None else steps * batch_size)
        return DataLoader(examples, batch_size, sampler=sampler, num_workers=self._workers())

    def _workers(self) -> int:
        if self.workers is not None:
            return self.workers
        # Workers that are not forked need a main guard, and a copy of every image in each epoch.
        method = (
            multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
        )
        is_wanted = method == "fork" and choose_device(self.device).startswith("cuda")
        return min(_MOST_WORKERS, suggested_max_num_workers(self.devices)) if is_wanted else 0
