"""Cross-validation: one folder in which every method is trained and scored on the same folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from nullbus_model.workspace.progress import Progress
from nullbus_model.workspace.storage import Record, read_record, reading, write_record
from nullbus_training.config import RunConfig
from nullbus_training.evaluate import card_of, evaluate
from nullbus_training.fit import MODEL, check_folder, fit
from nullbus_training.folds import FOLDS, assign_folds, read_folds, write_folds
from nullbus_training.hardware import Hardware
from nullbus_training.sample import DataError, Sample
from nullbus_training.scores import collect, read_scores, write_scores
from nullbus_training.split import epoch_length, to_train_on, unseen

RECORD, FOLDS_FILE, VERSION = "study.json", "folds.csv", 1
_SCORES, _SCORED = "scores.csv", "scored.json"


@dataclass(frozen=True)
class Study:
    """A folder with `folds.csv`, `scores/METHOD.csv`, and `runs/METHOD/` with a run for each fold."""

    folder: Path
    data: tuple[Path, ...]
    paper_protocol: bool

    @classmethod
    def open(cls, folder: Path) -> "Study":
        if (record := read_record(folder / RECORD)) is None:
            raise DataError(f"{folder} has no {RECORD}. Give the folder that nullbus-train cv wrote.")
        with reading(folder / RECORD):
            if record["version"] > VERSION:
                raise DataError(f"{folder} was written by a newer NullBUS. Upgrade napari-nullbus.")
            return cls(folder, tuple(map(Path, record["data"])), record["paper_protocol"])

    @classmethod
    def create(cls, folder: Path, config: RunConfig) -> "Study":
        """Start a study, or carry on with the one that is there, noting where its data is now."""
        if (folder / RECORD).exists() and cls.open(folder).paper_protocol != config.paper_protocol:
            flag = "Leave out" if config.paper_protocol else "Give"
            raise DataError(
                f"{folder} follows the other protocol. {flag} --paper-protocol, or use a new folder."
            )
        record = {"data": list(map(str, config.data)), "paper_protocol": config.paper_protocol}
        write_record(folder / RECORD, {"version": VERSION, **record})
        return cls.open(folder)

    def folds(self, samples: Sequence[Sample]) -> dict[str, int]:
        """As `folds.csv` has them. It is written if it is not there."""
        path, grouped = self.folder / FOLDS_FILE, not self.paper_protocol
        if not path.exists():
            write_folds(path, samples, assign_folds(samples, grouped=grouped))
        return read_folds(path, samples, grouped=grouped)

    def tables(self) -> list[Path]:
        return sorted((self.folder / "scores").glob("[!.]*.csv"))

    def run(self, method: str, fold: int) -> Path:
        return self.folder / "runs" / method / f"fold{fold}"

    def masks(self, method: str) -> Path:
        """What each image got with no prompt, from the model that held it out."""
        return self.folder / "runs" / method / "masks"

    def check(
        self, method: str, config: RunConfig, samples: Sequence[Sample], folds: Mapping[str, int]
    ) -> None:
        """All of a method's folds have the same settings, and were dealt from the same folds file."""
        for fold in range(FOLDS):
            settings = config.changed({"fold": fold})
            check_folder(self.run(method, fold), settings, to_train_on(settings, samples, folds))

    def train(
        self,
        method: str,
        config: RunConfig,
        samples: Sequence[Sample],
        folds: Mapping[str, int],
        *,
        hardware: Hardware,
    ) -> None:
        """Train without `config.fold`, to the last epoch. Nothing is chosen by a look at that fold."""
        if config.fold is None or config.fold not in folds.values():
            raise DataError(
                f"Fold {config.fold} has no images. Cross-validation needs at least {FOLDS} patients."
            )
        training, length = to_train_on(config, samples, folds), epoch_length(config, samples, folds)
        fit(config, training, self.run(method, config.fold), hardware=hardware, epoch_length=length)

    def score(
        self,
        method: str,
        fold: int,
        samples: Sequence[Sample],
        folds: Mapping[str, int],
        *,
        regimes: Sequence[str],
        device: str = "auto",
        progress: Progress = lambda done, total: None,
    ) -> int:
        """Score a trained fold, unless that is done, and bring the method's table up to date.

        Returns how many of the fold's images are left out, because a copy of them is in another fold.
        """
        folder, held = self.run(method, fold), [sample for sample in samples if folds[sample.key] == fold]
        model = folder / MODEL
        fair = unseen(card_of(model).trained_on, held, grouped=not self.paper_protocol)
        if not fair:
            raise DataError(
                f"Every image of fold {fold} has a copy in another fold. Run nullbus-train check."
            )
        before: Record = read_record(folder / _SCORED) or {}
        wanted = {
            "images": sorted(s.key for s in fair),
            "regimes": sorted({*regimes, *before.get("regimes", ())}),
        }
        if wanted != before or not (folder / _SCORES).exists():
            rows = evaluate(
                model,
                fair,
                wanted["regimes"],
                device=device,
                paper_protocol=self.paper_protocol,
                masks_to=self.masks(method),
            )
            write_scores(
                folder / _SCORES, collect(rows, folds, progress=lambda done: progress(done, len(fair)))
            )
            write_record(folder / _SCORED, wanted)
        scored = [path for k in range(FOLDS) if (path := self.run(method, k) / _SCORES).exists()]
        write_scores(self.folder / "scores" / f"{method}.csv", pd.concat(map(read_scores, scored)))
        return len(held) - len(fair)
