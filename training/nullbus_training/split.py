"""Which images a run trains on, and which a model may be scored on."""

from collections.abc import Collection, Mapping, Sequence

from nullbus_training.config import RunConfig
from nullbus_training.sample import DataError, Sample, set_key


def in_protocol(samples: Sequence[Sample], *, paper: bool) -> list[Sample]:
    """The paper uses no normal images."""
    return [sample for sample in samples if sample.lesion_count or not paper]


def to_train_on(config: RunConfig, samples: Sequence[Sample], folds: Mapping[str, int]) -> list[Sample]:
    datasets = {set_key(sample.dataset): sample.dataset for sample in samples}
    if unknown := [name for name in config.leave_out if set_key(name) not in datasets]:
        raise DataError(
            f"There is no set {unknown[0]!r} to leave out. Choose from: {', '.join(datasets.values())}."
        )
    left_out = {datasets[set_key(name)] for name in config.leave_out}
    return [
        sample
        for sample in samples
        if folds[sample.key] != config.fold
        and sample.dataset not in left_out
        and (sample.has_text or not config.text_only)
    ]


def epoch_length(config: RunConfig, samples: Sequence[Sample], folds: Mapping[str, int]) -> int:
    """The images that an epoch shows. It is the same with `text_only`, so that only the data differs."""
    return len(to_train_on(config.changed({"text_only": False}), samples, folds))


def unseen(
    trained_on: Collection[str],
    samples: Sequence[Sample],
    *,
    pool: Sequence[Sample] = (),
    grouped: bool = True,
) -> list[Sample]:
    """The samples that a model has not seen, and of whose patient or duplicates it has seen none.

    Args:
        trained_on: From the model's card.
        pool: Further samples, among which those patients' other images may be.
        grouped: If false, as in the paper's protocol, only the very same pixels count as seen.
    """
    marks = set(trained_on)
    if not grouped:
        return [sample for sample in samples if sample.digest not in marks]
    groups = {(sample.dataset, sample.group) for sample in samples}
    kin = [sample for sample in (*samples, *pool) if (sample.dataset, sample.group) in groups]
    seen = {(sample.dataset, sample.group) for sample in kin if marks and sample.marks & marks}
    return [sample for sample in samples if (sample.dataset, sample.group) not in seen]
