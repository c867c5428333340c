"""The step and the run that a file's path, or its model's name, stands for."""

from __future__ import annotations

import re

from ..files import LogFile
from .sources import Parts

_STEP = re.compile(
    r"[-_/@ ]*(?<![a-z])(?:global[-_]?step|checkpoint|ckpt|step|iter(?:ation)?)"
    r"[-_= ]?(\d{1,9}(?:\.\d{1,3})?k|\d{1,3}(?:,\d{3}){1,4}|\d{1,15})"
    r"(?![a-z0-9]|\.\d)",
    re.IGNORECASE,
)
_WORD = r"(?i)(?:(?:global_?)?(?:steps?|checkpoint|ckpt|iter(?:ation)?|epoch)[-_=]?)?"
# Names that say what a file or folder holds, and not whose it is.
_GENERIC = re.compile(
    r"(eval_|val_)?(samples|completions|generations|predictions|results|outputs|scores)"
    r"|eval|records|responses|rollouts"
)
_OF_WRITERS = ("completions", "details")  # The folders that TRL and lighteval make.


def step_in(text: str) -> int | None:
    """The step in a name such as "grpo/checkpoint-500" or "global_step_500"."""
    found = _STEP.findall(text)
    return _number(found[-1]) if found else None


def without_step(text: str, step: float | None = None) -> str:
    """A name less the step in it; if one is given, only that step."""
    kept = _STEP.sub(lambda m: "" if step in (None, _number(m[1])) else m[0], text)
    return kept if kept == text else kept.strip("-_/@ ")


def _number(step: str) -> int:
    """The value of "1500", "1,500" or "1.5k"."""
    return round(float(step.lower().replace(",", "").replace("k", "e3")))


def with_step(model: str, settings: str) -> str:
    """A model's name, with the step of a setting such as `revision=step500`."""
    step = step_in(settings) if step_in(model) is None else None
    return model if step is None else f"{model}/step{step}"


def before_step(parts: Parts, step: str) -> Parts:
    """A checkpoint's path up to its step, less the step and the word before that."""
    form = re.compile(rf"{_WORD}(?<![0-9]){re.escape(step)}(?![0-9])")
    i = max((i for i, part in enumerate(parts) if form.search(part)), default=0)
    name = LogFile(parts[i]).stem if i == len(parts) - 1 else parts[i]
    found = list(form.finditer(name))
    pieces = (name[: found[-1].start()], name[found[-1].end() :]) if found else (name,)
    rest = "_".join(filter(None, (piece.strip("-_=. ") for piece in pieces)))
    return (*parts[:i], rest) if rest else parts[:i]


def run_parts(parts: list[str], step: float | None) -> list[str]:
    """A path in which what names the step, or names nothing, is made empty."""
    *folders, stem = parts
    if step is not None:
        *folders, stem = (without_step(part, step) for part in parts)
        if [*folders, stem] == parts:
            # A bare number that is the step: "500.jsonl", or else "500/aime.jsonl".
            number = re.compile(rf"(^|[-_])0*{step:.0f}$")
            if number.search(stem):
                stem = number.sub("", stem)
            elif folders and number.match(folders[-1]):
                folders[-1] = ""
    folders = ["" if name in _OF_WRITERS else name for name in folders]
    return [*folders, "" if _GENERIC.fullmatch(stem) else stem]
