"""The files of evaluation harnesses: one checkpoint's results, and its samples."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from ...arguments import as_list
from ...errors import InputError
from ...frame.cells.records import flatten
from ...frame.decisions import STEP
from ...frame.direction import Way
from ...frame.runs import Run
from ..decode import json_text
from ..decode.text import head_text
from ..files import LogFile
from ..find.checkpoints import run_parts, step_in, with_step
from ..find.layout import is_trainer_file
from ..find.sources import Found, Listing
from ..tables.request import Request

_WAYS: dict[bool, Way] = {True: "higher", False: "lower"}
_RESULTS = re.compile(r'"results"\s*:\s*\{\s*"[^"]*"\s*:\s*\{')
_TIME = r"_(?P<time>\d{4}-\d\d-\d\dT[\d.:-]+)$"
LM_EVAL_NAME = re.compile(rf"samples_(?P<task>.+){_TIME}")
LIGHTEVAL_NAME = re.compile(rf"details_(?P<task>.+?)(\|(?P<shots>\d+))?{_TIME}")
_INSPECT = re.compile(r'\s*\{\s*("version":\s*\d+,\s*)?"status":\s*"\w+",\s*"eval"')


def is_samples(log: LogFile) -> bool:
    """A harness's samples, whose mean `read` takes if a source has nothing else."""
    return is_lm_eval(log) or is_inspect(log) or is_lighteval(log)


def is_lm_eval(log: LogFile) -> bool:
    """By its name, or by lines that start with a document's id and hold responses."""
    if log.suffix == ".jsonl" and LM_EVAL_NAME.fullmatch(log.stem):
        return True
    start = head_text(log)
    return start.startswith('{"doc_id":') and '"filtered_resps"' in start


def is_inspect(log: LogFile) -> bool:
    """An archive with inspect's suffix or its journal, or its JSON's first fields."""
    if log.head.startswith(b"PK\x03\x04"):
        return log.suffix == ".eval" or b"_journal/start.json" in log.head
    return _INSPECT.match(head_text(log, 2000)) is not None


def is_lighteval(log: LogFile) -> bool:
    return log.suffix == ".parquet" and bool(LIGHTEVAL_NAME.fullmatch(log.stem))


def claims(log: LogFile) -> bool:
    """An object with `results` by task. Named alone, it is a record like any other."""
    start = "" if log.named else head_text(log)
    return start.lstrip().startswith("{") and _RESULTS.search(start) is not None


def read(log: LogFile, request: Request) -> list[Run]:
    """Each score as `task/name`, and its standard error as `task/name_stderr`."""
    content = _content(log)
    results = content.get("results")
    scores = {
        _key(key): value
        for key, value in flatten(results if isinstance(results, dict) else {}).items()
        # A group counts its samples under each metric's name, as if it were a score.
        if isinstance(value, int | float) and "/sample_count/" not in key
    }
    if log.step is None:
        log.decide(STEP, "0", "the file is one checkpoint's", "{step} in the pattern")
    config = content.get("config") or content.get("config_general")
    config = config if type(config) is dict else {}
    runs = request.runs_of_records([scores], log, config)
    stated = flatten({"": content.get("group_subtasks")}).items()
    groups = {str(task): group[1:] for group, own in stated for task in as_list(own)}
    for run in runs:
        for key in run.metrics:
            task, _, rest = key.partition("/")
            if way := stated_way(content, task, key.rpartition("/")[2]):
                run.better[key] = way
            if task in groups:
                run.groups[key] = f"{groups[task]}/{rest}"
    return runs


def with_steps(listing: Listing) -> Listing:
    """Results whose path or model names a checkpoint, as if a pattern had {step}."""
    if any(is_trainer_file(found.file) for found in listing.files):
        return listing  # Evaluations that lie among logs are not read.
    return listing._replace(files=list(map(_with_step, listing.files)))


def _with_step(found: Found) -> Found:
    log = found.file
    try:
        if "step" in found.fields or log.suffix != ".json" or not claims(log):
            return found
        parts = [*found.parts[:-1], re.sub(_TIME, "", log.stem)]
        if (step := step_in("/".join(parts))) is None:
            step = step_in(model_of(_content(log)))
    except (InputError, OSError, AttributeError):
        return found  # What is wrong with it is said when it is read.
    if step is None:
        return found
    parts = [*filter(None, run_parts(parts, step)), f"step{step}"]
    return Found(log, tuple(parts), len(parts), found.fields | {"step": str(step)})


def _content(log: LogFile) -> dict[str, Any]:
    try:
        return json_text.loads(json_text.document(log))
    except ValueError as error:
        raise InputError(f"It is not valid JSON: {error}.") from None


def model_of(results: dict[str, Any]) -> str:
    """The name of lm-eval's model, with any step among its arguments."""
    arguments = (results.get("config") or {}).get("model_args")
    return with_step(str(results.get("model_name") or ""), str(arguments))


def stated_way(results: Any, task: str, metric: str) -> Way | None:
    """Which way lm-eval says is better."""
    with suppress(LookupError, TypeError):
        return _WAYS[results["higher_is_better"][task][metric]]
    return None


def _key(logged: str) -> str:
    """lm-eval puts the filter after a comma, and calls the usual one "none"."""
    task, _, name = logged.rpartition("/")
    name, _, chosen = name.partition(",")
    return "/".join(part for part in (task, chosen, name) if part not in ("", "none"))
