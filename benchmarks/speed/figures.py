"""What a part is given, and what it reports."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

COLUMNS = ("figure", "value", "unit", "against", "its_value", "ratio")


@dataclass(frozen=True)
class Run:
    scratch: Path
    quick: bool
    data: Path | None
    model: Path | None = None

    def count(self, full: int) -> int:
        return max(full // 50, 2) if self.quick else full


@dataclass(frozen=True)
class Figure:
    """One measurement, and what was measured beside it in the same unit. The ratio is ours to that."""

    name: str
    value: float
    unit: str
    against: str = ""
    its_value: float | None = None

    @property
    def cells(self) -> tuple[str, ...]:
        others = (
            (f"{self.its_value:.4g}", f"{self.value / self.its_value:.4g}") if self.its_value else ("", "")
        )
        return self.name, f"{self.value:.4g}", self.unit, self.against, *others

    def __str__(self) -> str:
        name, value, unit, against, its_value, ratio = self.cells
        return f"{name}: {value} {unit}" + f", {ratio}x {against} ({its_value})" * bool(ratio)


def time_ms(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start)
