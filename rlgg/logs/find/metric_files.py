"""Files and folders that each hold one metric of a run.

win_rates_0.npy    losses_0.npy    steps_0.npy      are the run "0",
win_rates_1.npy    losses_1.npy    steps_1.npy      and these the run "1".

TorchRL writes such files into `scalars`, and PyTorch's `add_scalars` makes folders.
"""

from __future__ import annotations

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from ...errors import InputError
from ...frame.categories import grouped
from ..decode import tfrecord
from ..decode.events import EventDecoder
from ..files import LogFile
from .sources import Found, Listing, Parts

CURVE_FILE = re.compile(
    r"(?<![a-z])((train(ing)?|eval|test|val|episod(e|ic)|ep|avg|mean|total|all|actor"
    r"|critic|policy|value|q|td)_)*"
    r"(rewards?|returns?|loss(es)?|scores?|lengths?|acc(uracy|uracies)?"
    r"|success(es|_rates?)?|win_?rates?|evaluations?|entropy|epsilons?|costs?|regrets?"
    r"|kl|grad_norms?|q_?values?|td_errors?|perplexity)"
    r"(_(history|list|per_episode|mean|std))?(?![a-z])",
    re.IGNORECASE,
)
STEP_FILE = re.compile(r"((env_?|time_?)?steps|episodes)", re.IGNORECASE)
_NUMBERS = re.compile(rb"(\xef\xbb\xbf)?[-+.,;0-9eE\t ]+[\r\n]")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", "")
_JOINTS = "-_. "
HPARAMS = "\0"  # The `branch` of a file that `add_hparams` wrote.


def with_metric_files_joined(listing: Listing) -> Listing:
    """The listing with each file's metric, and with the run of those that share one."""
    for file, *_ in listing.files:
        if named := CURVE_FILE.search(file.stem):  # "rewards" in `ppo_rewards_1`.
            file.metric = named[0]
    folders = grouped(listing.files, lambda found: (listing.root + found.parts)[:-1])
    files = []
    for folder, own in folders.items():
        runs = _runs_of([found.file for found in own], folder[-1:] == ("scalars",))
        files += [found._replace(run=runs.get(found.file.path)) for found in own]
    return listing._replace(files=files)


def _runs_of(files: list[LogFile], is_one_run: bool) -> dict[str, str]:
    """The run of each such file of a folder, by its path; "" for the folder's own."""
    if not is_one_run and all(file.metric == "value" for file in files):
        return {}
    files = list(filter(_is_bare, files))
    runs = _by_run(files)
    # Runs would have much the same metrics, and these names share few.
    metrics = {file.metric for own in runs.values() for file in own}
    is_sparse = 2 * len(files) <= len(runs) * len(metrics) and len(metrics) > len(runs)
    if is_one_run or (is_sparse and not re.search("[0-9]", "".join(runs))):
        runs = {"": files}
        for file in files:
            file.metric = file.stem
    for own in runs.values():
        steps = next((file for file in own if STEP_FILE.fullmatch(file.metric)), None)
        for file in own:
            file.steps = None if file is steps or file.suffix != ".npy" else steps
    if not any(len(own) > 1 for own in runs.values()):
        runs = {"": [file for file in runs.get("", ()) if file.suffix == ".npy"]}
    return {file.path: run for run, own in runs.items() for file in own}


def _by_run(files: list[LogFile]) -> dict[str, list[LogFile]]:
    """The files by what stands before and after the metric in their names."""
    forms = {}
    for file in files:
        if at := CURVE_FILE.search(file.stem):
            forms[file.path] = file.stem[: at.start()], file.stem[at.end() :]
    # "fps_0" beside "loss_0" is a metric too, though no word of it says so.
    longest = sorted(set(forms.values()), key=lambda form: -len("".join(form)))
    runs: dict[str, list[LogFile]] = defaultdict(list)
    for file in files:
        for before, after in filter(None, [forms.get(file.path), *longest]):
            metric = file.stem.removeprefix(before).removesuffix(after)
            if metric and before + metric + after == file.stem:
                file.metric = metric
                run = f"{before.strip(_JOINTS)}_{after.strip(_JOINTS)}".strip("_")
                runs[run].append(file)
                break
    return runs


def _is_bare(file: LogFile) -> bool:
    """Whether a file is an array, or text that starts with a line of numbers."""
    if file.suffix in _TEXT_SUFFIXES and file.exists():
        with suppress(OSError), file.open(read_ahead=200) as content:
            return _NUMBERS.match(content.read(200)) is not None
    return file.suffix == ".npy"


def with_event_folders_joined(listing: Listing) -> Listing:
    """The listing with what `add_scalars` and `add_hparams` wrote moved to its run."""
    events = {f.parts[:-1]: f for f in listing.files if "tfevents" in f.file.name}
    return listing._replace(files=[_moved(found, events) for found in listing.files])


def _moved(found: Found, events: dict[Parts, Found]) -> Found:
    folder = found.parts[:-1]
    above = (folder[:n] for n in range(len(folder) - 1, -1, -1))
    parent = next((parts for parts in above if parts in events), None)
    if parent is None or "tfevents" not in found.file.name:
        return found
    decoder, count = _peek(found.file)
    inner, tags = "/".join(folder[len(parent) :]), list(decoder.tags)
    branch = ""
    if decoder.hparams and count == len(tags):
        # Under a writer with no curves, each call is a trial with its final scores.
        branch = HPARAMS if _peek(events[parent].file)[1] else ""
    elif len(tags) == 1:
        for start in (f"{tags[0]}/", tags[0].replace("/", "_") + "_"):
            if inner.startswith(start):
                branch = inner.removeprefix(start)
    if not branch:
        return found
    file, parts = replace(found.file, branch=branch), (*parent, found.parts[-1])
    return events[parent]._replace(file=file, parts=parts)


def _peek(log: LogFile) -> tuple[EventDecoder, int]:
    """What the start of an event file holds, and its count of scalars."""
    decoder, count = EventDecoder(), 0
    with suppress(InputError, OSError):  # Reading the file will say what is wrong.
        for batch in tfrecord.batches(iter([replace(log).head]), []):
            count += len(decoder.decode(batch).tags)
    return decoder, count
