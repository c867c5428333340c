"""Which files make one run, from the names that trainers give them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ..frame.schema import natural_key
from .files import LogFile
from .sources import Found, Listing, Parts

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
    r"(logs?|output|out|stdout|stderr|console|nohup|results|stats|train_log|training_log"
    r"|training|slurm-\d+)\.(txt|log|out|csv|tsv|jsonl?)"
)
# The halves of one run, whose metrics may share names.
_PHASE = re.compile(r"train|eval|evaluation|val|valid|validation|test")
# Folders that hold one kind of a run's files.
_INNER_FOLDER = re.compile(
    r"checkpoint-\d+|tb|tb_logs?|tensorboard|tensorboard_logs?|events|summaries|summary"
    r"|monitor|logs?"
)
_NEVER_A_LOG = re.compile(
    r".*\.(py|pyc|ipynb|sh|md|rst|tex|html?|js|css|ya?ml|toml|ini|cfg|lock|patch|diff|xml"
    r"|png|jpe?g|gif|svg|pdf|mp4|webm|pt|pth|ckpt|bin|safetensors|pkl|pickle|npy|h5|onnx"
    r"|zip|tar|tgz|arrow|model|part|bak|tmp)"
    r"|(checkpoints|(rollout_)?samples|rollouts|completions|generations|predictions)"
    r"\.(jsonl?|csv|parquet)"
    r"|(.*config|tokenizer|vocab|merges|params|args|requirements|.*index|.*_results"
    r"|wandb-(summary|metadata|events)|(experiment_state|basic-variant-state)-.*)"
    r"\.(jsonl?|txt)(?<!_results\.jsonl)",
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
    source: str = ""
    given: str = ""
    also: list[str] = field(default_factory=list)  # Other sources that reach it.
    files: list[tuple[LogFile, str]] = field(default_factory=list)


def is_trainer_file(file: LogFile) -> bool:
    """Whether a file's name says that it is a log."""
    return _TRAINER_FILE.fullmatch(file.name) is not None


def group_files(listing: Listing) -> list[Job]:
    """The runs among a source's files, in natural order."""
    folders: dict[str, set[Parts]] = {"wandb": set(), "trainer": set(), "mlflow": set()}
    for file, parts, _, _ in listing.files:
        path = listing.root + parts
        if file.name.endswith(".wandb"):
            folders["wandb"].add(path[:-1])
        elif file.name == "trainer_state.json":
            folders["trainer"].add(
                path[: -2 if path[-2:-1] and path[-2].startswith("checkpoint-") else -1]
            )
        elif file.name == "meta.yaml":
            folders["mlflow"].add(path[:-1])

    jobs: dict[tuple[Parts, tuple[str, ...]], Job] = {}
    resumed: dict[Parts, Parts] = {}
    for found in sorted(listing.files, key=lambda f: natural_key("/".join(f.parts))):
        if (placed := _place(found, listing.root, folders)) is None:
            continue
        place, phase = placed
        if place and (session := _WANDB_FOLDER.fullmatch(place[-1])):
            place = resumed.setdefault((*place[:-1], session[1]), place)
        own = len(place) - len(listing.root)
        job = Job(place, max(1, own), found.fields)
        if (
            listing.literal_tail
            and 0 < found.matched - listing.literal_tail < own <= found.matched
        ):
            own = found.matched - listing.literal_tail
            job = Job(place[: len(listing.root) + own], own, found.fields)
        key = (place, tuple(found.fields.values()))
        jobs.setdefault(key, job).files.append((found.file, phase))
    return list(jobs.values())


def _place(
    found: Found, root: Parts, folders: dict[str, set[Parts]]
) -> tuple[Parts, str] | None:
    """The path of the run that a file belongs to, and its phase; None if to none."""
    file, path = found.file, root + found.parts
    folder = path[:-1]
    for depth in range(len(folder), 0, -1):
        above, below = path[:depth], path[depth:]
        if above in folders["wandb"] and not file.name.endswith(".wandb"):
            return None  # The rest of the folder repeats the history, or is media.
        if _MLFLOW_EXTRAS.fullmatch(above[-1]):
            return None
        if above in folders["mlflow"] or _MLFLOW_RUN.fullmatch(above[-1]):
            if below[0] == "metrics" and len(below) > 1:
                return above, ""
            if below[0] in ("params", "tags", "artifacts") and not file.named:
                return None
        if above in folders["trainer"] and below[0] == "runs" and is_trainer_file(file):
            return above, ""
    if not file.named and _NEVER_A_LOG.fullmatch(file.name):
        return None

    stem = file.stem.removesuffix(".monitor")
    download = DOWNLOAD.fullmatch(stem)
    if download and download["run"] not in ("", "."):
        return (*folder, download["run"]), ""
    phase = stem if _PHASE.fullmatch(stem) else ""
    if not (phase or is_trainer_file(file) or _LOOSE_FILE.fullmatch(file.name)):
        return (*folder, stem), ""
    if (
        folder[-1:] == ("files",)
        and len(folder) > 1
        and _WANDB_FOLDER.fullmatch(folder[-2])
    ):
        return folder[:-1], phase
    # A folder that the source itself names is a run, whatever it is called.
    floor = len(root) + found.matched * (found.matched < len(found.parts))
    while len(folder) > floor:
        if _PHASE.fullmatch(folder[-1]):
            phase = folder[-1]
        elif not _INNER_FOLDER.fullmatch(folder[-1]):
            break
        folder = folder[:-1]
    return folder, phase
