"""What the panel says about an answer or a refusal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from nullbus_model.edits.placing import Placement
from nullbus_model.errors import NullbusError
from nullbus_model.prompt import Prompt
from nullbus_model.segmentation import Segmentation


@dataclass(frozen=True)
class Message:
    """Plain text, never markup. A `warning` is something that was refused or went unused."""

    text: str = ""
    warning: bool = False


class Speaker(Protocol):
    def say(self, message: Message) -> None: ...


P = ParamSpec("P")
S = TypeVar("S", bound=Speaker)


def action(method: Callable[Concatenate[S, P], None]) -> Callable[Concatenate[S, P], None]:
    """Something that a user does. An expected failure becomes the panel's message."""

    @wraps(method)
    def reported(self: S, /, *arguments: P.args, **options: P.kwargs) -> None:
        try:
            method(self, *arguments, **options)
        except NullbusError as error:
            self.say(Message(str(error), warning=True))

    return reported


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def about_findings(placement: Placement) -> str:
    found = len(placement.placed)
    more = " more" if placement.kept else ""
    text = f"Found {counted(found, 'lesion')}." if found else f"Found no{more} lesion{'s' * bool(more)}."
    if placement.kept:
        text += f" Kept your {_lesions(placement.kept)}."
    if placement.left_out:
        text += f" Left out {placement.left_out} that you removed."
    return text


def about_answer(outcome: str, prompt: Prompt, result: Segmentation) -> Message:
    """The outcome, then the prompts that were used, then whatever the model has to add."""
    clicks = len(prompt.include) + len(prompt.exclude)
    parts = {
        "scan prompt": prompt.global_text,
        "lesion prompt": prompt.local_text,
        "box": prompt.box,
        counted(clicks, "click"): clicks,
        "earlier outline": prompt.mask is not None,
    }
    used = ", ".join(name for name, given in parts.items() if given) or "the image alone"
    ignored = [f"Not understood: {', '.join(result.ignored)}."] if result.ignored else []
    remarks = [*ignored, *result.notes]
    return Message(" ".join([outcome, f"Used: {used}.", *remarks]), warning=bool(remarks))


def _lesions(numbers: Sequence[int]) -> str:
    return f"lesion{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
