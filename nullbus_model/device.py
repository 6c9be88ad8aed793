"""Where the network runs, and how it makes the most of that hardware."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from nullbus_model.errors import ModelError

T = TypeVar("T")
R = TypeVar("R")


def available_devices() -> list[str]:
    """The devices of this computer, best first."""
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    return [name for name, present in found.items() if present]


def choose_device(name: str) -> str:
    """Resolve "auto", and check any other name, such as "cpu" or "cuda:1"."""
    devices = available_devices()
    if name == "auto":
        return devices[0]
    if name in devices or name in (f"cuda:{index}" for index in range(torch.cuda.device_count())):
        return name
    raise ModelError(f"The device {name!r} is not available here. Choose from: auto, {', '.join(devices)}.")


def half_type(device: str, *, mixed: bool | None = None) -> torch.dtype | None:
    """The 16-bit type to compute in, if any: by default, only where the hardware has it built in."""
    if device.startswith("cuda"):
        generation = torch.cuda.get_device_capability(device)[0]
        is_built_in, kind = generation >= 7, torch.bfloat16 if generation >= 8 else torch.float16
    else:
        # Older versions of torch have no public name for this, and one that drops it gets 32 bits.
        has_bfloat16 = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        is_built_in, kind = device == "cpu" and has_bfloat16, torch.bfloat16
    return kind if (is_built_in if mixed is None else mixed) else None


def map_on_cores(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Share torch's threads out among the items. Small layers split badly, and numpy's steps not at all."""
    threads = torch.get_num_threads()
    workers = min(threads, len(items))
    if workers < 2:
        return list(map(work, items))

    def take_share() -> None:
        torch.get_num_threads()  # A thread's first call would overwrite its share with the default.
        torch.set_num_threads(threads // workers)

    pool = ThreadPoolExecutor(workers, "nullbus-core", take_share)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def is_out_of_memory(error: RuntimeError) -> bool:
    """MPS, and CUDA's libraries, have no exception class for it."""
    return isinstance(error, torch.OutOfMemoryError) or any(
        words in str(error) for words in ("out of memory", "ALLOC_FAILED")
    )
