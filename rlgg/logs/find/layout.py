"""Which files make one run, from the names that trainers give them."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from ...frame.names import spelled_step
from ...frame.schema import natural_key
from ..files import LogFile
from .checkpoints import before_step
from .metric_files import with_event_folders_joined, with_metric_files_joined
from .sources import Found, Listing, Parts
from .trackers import with_trackio_joined

DOWNLOAD = re.compile(r"run[-_](?P<run>.*?)-tag-(?P<tag>.+?)(?: ?\(\d+\))?")

# Files that are surely logs, and stand for the folder that they are in.
_TRAINER_FILE = re.compile(
    r".*tfevents.*|run-.+\.wandb|evaluations\.npz|mlflow\.db|trainer_state\.json"
    r"|(progress|metrics|history|scores|result|trainer_log|wandb-history)"
    r"\.(csv|tsv|txt|jsonl?|parquet)"
    r"|((env|rank|worker|proc|monitor)?[-_]?[\d.]*\.)?monitor\.csv"
)
# Files that stand for their folder too, but may hold no metrics at all.
_LOOSE_FILE = re.compile(
    r"info\.json|(logs?|output|c?out|stdout|stderr|console|nohup|results|stats"
    r"|train_log|training_log|training)\.(txt|log|out|csv|tsv|jsonl?)"
)
# The halves of one run, whose metrics may share names.
_PHASE = re.compile(r"train|eval|evaluation|val|valid|validation|test")
# Folders that hold one kind of a run's files.
INNER_FOLDER = re.compile(
    r"checkpoint-\d+|(tb|tensorboard|monitor)(_logs?)?|((eval|run)_)?logs?"
    r"|events|summaries|summary|scalars"
)
_NEVER_A_LOG = re.compile(
    r".*\.(py|pyc|ipynb|sh|rst|tex|html?|js|css|ya?ml|toml|ini|cfg|lock|patch|diff|xml"
    r"|png|jpe?g|gif|svg|pdf|mp4|webm|pt|pth|ckpt|bin|safetensors|pkl|pickle|h5|onnx"
    r"|zip|tar|tgz|arrow|model|part|bak|tmp)|.*~"
    r"|(checkpoints|(rollout_)?samples|rollouts|completions|generations|predictions)"
    r"\.(jsonl?|csv|parquet)"
    r"|(config|args|(h|hyper_?)param(eter)?s)\.(csv|txt)"
    r"|(.*config|tokenizer|vocab|merges|params|args|requirements|.*index"
    r"|(all|train|eval|test|predict)_results|timers|training_status"
    r"|wandb-(summary|metadata|events)|(experiment_state|basic-variant-state)-.*)"
    r"\.(jsonl?|txt)",
    re.IGNORECASE,
)
_MLFLOW_RUN = re.compile(r"[0-9a-f]{32}")
_MLFLOW_EXTRAS = re.compile(r"(m|tr)-[0-9a-f]{32}")
_WANDB_FOLDER = re.compile(r"(?:offline-|dry)?run-\d{8}_\d{6}-(.+)")


@dataclass
class Job:
    """The files of one run, or the one file of a table of runs.

    Each file comes with its phase, such as "eval", if it is one half of the run.
    `place` is the run's absolute path, of which the last `own` parts name it, and
    `given` is the name that the user gave to its source.
    """

    place: Parts
    own: int
    fields: dict[str, str]
    given: str = ""
    sources: list[str] = field(default_factory=list)  # Those that reach it.
    files: list[tuple[LogFile, str]] = field(default_factory=list)

    @property
    def log(self) -> LogFile:
        """Its first file."""
        return self.files[0][0]

    @property
    def home(self) -> Parts:
        """The folder that holds its files, or their inner folders."""
        return _outer(tuple(filter(None, self.log.absolute.split("/")[:-1])))

    @property
    def series(self) -> str:
        """What its place has in common with those of a sweep's other runs."""
        return without_numbers("/".join(self.place))


def is_trainer_file(file: LogFile) -> bool:
    """Whether a file's name says that it is a log."""
    return _TRAINER_FILE.fullmatch(file.name) is not None


def without_numbers(path: str) -> str:
    """A path with "seed#" for "seed12"."""
    return re.sub("[0-9]+", "#", path)


def _outer(folder: Parts) -> Parts:
    while folder and INNER_FOLDER.fullmatch(folder[-1]):
        folder = folder[:-1]
    return folder


def group_files(listing: Listing) -> list[Job]:
    """The runs among a source's files, in natural order."""
    listing = with_event_folders_joined(with_trackio_joined(listing))
    listing = with_metric_files_joined(listing)
    tree = _Tree(listing)
    jobs: dict[tuple[Parts, tuple[str, ...]], Job] = {}
    resumed: dict[Parts, Parts] = {}
    for found in sorted(listing.files, key=lambda f: natural_key("/".join(f.parts))):
        found.file.drain()
        if "step" in found.fields:
            _add_checkpoint(jobs, found, listing.root)
            continue
        if (placed := tree.place(found)) is None:
            continue
        place, phase = placed
        if place and (session := _WANDB_FOLDER.fullmatch(place[-1])):
            place = resumed.setdefault((*place[:-1], session[1]), place)
        key = (place, tuple(found.fields.values()))
        if listing.literal_tail and len(place) - len(listing.root) <= found.matched:
            # The parts that every run shares say nothing about one.
            place = place[: len(listing.root) + found.matched - listing.literal_tail]
        job = Job(place, max(1, len(place) - len(listing.root)), found.fields)
        jobs.setdefault(key, job).files.append((found.file, phase))
    return list(jobs.values())


def _add_checkpoint(jobs: dict[Any, Job], found: Found, root: Parts) -> None:
    """Files that differ only in `{step}`, or in what lies below it, are one run."""
    fields = dict(found.fields)
    text = fields.pop("step")
    is_asked = found.file.matched or found.file.stem.endswith("_results")
    if _NEVER_A_LOG.fullmatch(found.file.name) and not is_asked:
        return
    found.file.step, found.file.matched = (spelled_step(text) or ("", 0))[1], True
    own = before_step(found.parts[: found.matched], text)
    job = Job(root + own, max(1, len(own)), fields)
    jobs.setdefault((own, tuple(fields.values())), job).files.append((found.file, ""))


def _is_wandb_folder(folder: Parts) -> bool:
    return bool(folder and _WANDB_FOLDER.fullmatch(folder[-1]))


class _Tree:
    """What each folder of a listing holds, from which a file's run is told."""

    def __init__(self, listing: Listing) -> None:
        self.root = listing.root
        self.wandb_runs: set[str] = set()  # The files in folders named for their id.
        self.names: dict[Parts, set[str]] = defaultdict(set)  # Of files and folders.
        self.logs: dict[Parts, set[str]] = defaultdict(set)  # Of trainers' files.
        self.inner_logs: dict[Parts, set[str]] = defaultdict(set)  # And in inner ones.
        self.below: dict[Parts, set[str]] = defaultdict(set)  # Of folders with logs.
        for file, parts, *_ in listing.files:
            folder = (self.root + parts)[:-1]
            self.names[folder].update((file.name, file.stem))
            self.names[folder[:-1]].update(folder[-1:])
            if file.suffix == ".wandb" and _is_wandb_folder(folder):
                self.wandb_runs.add(file.name)
            if is_trainer_file(file) and folder:
                self.logs[folder].add(file.name)
                self.inner_logs[_outer(folder)].add(file.name)
                if not INNER_FOLDER.fullmatch(folder[-1]):
                    self.below[folder[:-1]].add(folder[-1])
            if file.name == "trainer_state.json":
                self.logs[_outer(folder)].add(file.name)

    def place(self, found: Found) -> tuple[Parts, str] | None:
        """The path of the run that a file belongs to and its phase, if there is one."""
        file, path = found.file, self.root + found.parts
        if not file.named and (owned := self._owner(path)) is not None:
            return (owned, "") if owned else None
        folder, stem = path[:-1], LogFile(path[-1]).stem.removesuffix(".monitor")
        is_sacred = not self.names[folder].isdisjoint(("info.json", "metrics.json"))
        is_sacred &= {"config.json", "run.json"} <= self.names[folder]
        is_other = is_sacred and file.name in ("run.json", "cout.txt")
        is_other |= file.suffix == ".md" and not file.matched
        is_other |= bool(_NEVER_A_LOG.fullmatch(file.name))
        if is_other and not (file.named or is_trainer_file(file)):
            return None
        if (download := DOWNLOAD.fullmatch(stem)) and download["run"] not in ("", "."):
            return (*folder, download["run"]), ""
        if file.suffix == ".wandb" and not _is_wandb_folder(folder):
            # Copying turns the link `latest-run` into a second folder of the run.
            return None if file.name in self.wandb_runs else ((*folder, stem), "")
        phase = stem if self._is_phase(folder, stem) else ""
        is_console = file.suffix in (".log", ".out") and self.logs[folder]
        is_known = is_trainer_file(file) or _LOOSE_FILE.fullmatch(file.name)
        if phase or is_console or is_known or found.run == "":
            return self._climb(found, folder, phase)
        return (*folder, found.run or stem), ""

    def _owner(self, path: Parts) -> Parts | None:
        """The tracker's or Trainer's folder above a file; () if it is no log there."""
        for depth in range(len(path) - 1, 0, -1):
            above, inner = path[:depth], path[depth]
            is_spare = inner in ("files", "logs", "tmp")
            if is_spare and any(log.endswith(".wandb") for log in self.logs[above]):
                return ()  # The rest of the folder repeats the history, or is media.
            if depth > len(self.root) and _MLFLOW_EXTRAS.fullmatch(above[-1]):
                return ()
            if "meta.yaml" in self.names[above] or _MLFLOW_RUN.fullmatch(above[-1]):
                if inner == "metrics" and depth + 1 < len(path):
                    return above
                if inner in ("params", "tags", "artifacts") and depth >= len(self.root):
                    return ()
            is_output = "trainer_state.json" in self.logs[above]
            if is_output and inner == "runs" and "tfevents" in path[-1]:
                return above
        return None

    def _is_phase(self, parent: Parts, name: str) -> bool:
        """A lone "test" is a run like any other, but not beside its training."""
        if not _PHASE.fullmatch(name):
            return False
        phases = set(filter(_PHASE.fullmatch, self.names[parent]))
        return bool(self.logs[parent]) or ("train" in phases and len(phases) > 1)

    def _climb(self, found: Found, folder: Parts, phase: str) -> tuple[Parts, str]:
        """Go up from a run's inner folders, but not above what the source names."""
        is_saved = len(folder) > len(self.root) and folder[-1].startswith("checkpoint-")
        if is_saved or (folder[-1:] == ("files",) and _is_wandb_folder(folder[:-1])):
            return folder[:-1], phase
        floor = len(self.root) + found.matched * (found.matched < len(found.parts))
        while len(folder) > floor:
            parent, name = folder[:-1], folder[-1]
            if self._is_phase(parent, name):
                phase = name
            elif not (INNER_FOLDER.fullmatch(name) or self._has_events(parent, name)):
                break
            folder = parent
        return folder, phase

    def _has_events(self, parent: Parts, name: str) -> bool:
        """SB3 puts a run's events in a folder such as PPO_1, under its other logs."""
        inside = {"tfevents" in log for log in self.logs[(*parent, name)]}
        beside = {"tfevents" in log for log in self.inner_logs[_outer(parent)]}
        return self.below[parent] == {name} and all(inside) and beside == {False}
