"""The samples in a file of lm-eval, lighteval, inspect or verl, or in any table."""

from __future__ import annotations

import copy
import glob
import math
import re
import statistics
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...frame import names
from ...frame.categories import constant
from ...frame.cells.records import flatten
from ...frame.secrets import is_secret
from ..decode import json_text, text
from ..decode.json_text import stream_items
from ..files import CHUNK, LogFile, too_large, unpacked_limit
from ..find.checkpoints import step_in, with_step
from ..formats import eval_results, grids, json_files, stored
from ..tables.delimited import dialect_of, read_table
from . import columns
from .columns import PART, REDUCER, WEIGHT, NoSamples
from .dump import Dump, Record, SampleRequest, stacked
from .scores import GEOMETRIC, WEIGHTED

# lm-eval's fields that are not metrics. Older files do not list those that are.
_OWN_FIELDS = names.word_set(
    "doc_id doc target arguments resps filtered_resps filter metrics "
    "doc_hash prompt_hash target_hash"
)
_MOST_NATS = 700  # The exponential of any more is no float.
_GRADES = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "yes": 1.0, "no": 0.0}  # inspect's.
_TIMES = ("total_time", "working_time")
_SPREADS = ("std", "var", "ci")  # How the names of metrics that are no scores begin.
_HEADER = "header.json"
_ZSTD = 93  # The ZIP method that zipfile lacks before Python 3.14.
# verl's `uid` is PROBLEM_ROLLOUT_OUTPUT, where PROBLEM is drawn anew for each batch.
_VERL_UID = re.compile(r"([0-9a-f-]{8,36}_\d+)_(\d+)")
_ROLLOUT, _OUTPUT = "hash of the rollout", "number of the output"
_MISFITS = LookupError, TypeError, AttributeError  # What another layout raises.


def samples_table(log: LogFile, dump: Dump, request: SampleRequest) -> pd.DataFrame:
    """A file's samples. What else its writer says of them goes to `dump`."""
    if not log.head.strip():
        raise NoSamples("It is empty.")
    for claims, read, layout in _HARNESSES:
        if claims(log):
            records = []
            with suppress(*_MISFITS):
                records = list(read(log, dump, request.problem))
            if not (records and dump.scores):
                raise InputError(f"It has no scored sample. {layout}")
            return request.frame_of_records(records, log.notes, "doc_id")
    is_one_line = log.suffix == ".json" and "\n" not in text.head_text(log).strip()
    if stored.is_parquet(log):
        return _of_records(stored.parquet_records(log), dump, request)
    if json_files.is_lines(log) and not is_one_line:
        return _of_records(json_text.records(log, live=False), dump, request)
    if json_files.is_document(log):
        return _of_document(log, dump, request)
    is_grid = grids.is_workbook(log) or grids.is_markdown(log)
    tables = []
    for title, sheet in grids.tables(log) if is_grid else [("", log)]:
        if dialect := dialect_of(sheet):
            table = read_table(sheet, dialect, request)
            tables.append(request.frame_of(table, log.notes, is_known=False))
            tables[-1][PART] = constant(title, len(tables[-1]))
    if not tables:
        raise NoSamples("It looks like {}. {}".format(*text.looks_like(log)))
    return stacked(tables)


def _of_document(log: LogFile, dump: Dump, request: SampleRequest) -> pd.DataFrame:
    """The records in one JSON value, with any step or benchmark that it names."""
    problems = (names.folded(request.problem or "problem"), *columns.PROBLEMS)
    about: Record = {}

    def records() -> Iterator[Record]:
        for key, item in stream_items(text.chunks(log)):
            is_known = columns.is_sure_step(key) or key in ("benchmark", "dataset")
            if is_known and isinstance(item, str | int):
                about[key] = str(item)
            yield from _listed(key, item, problems)

    table = _of_records(records(), dump, request)
    for key in about.keys() - set(table):
        table[key] = constant(about[key], len(table))
    return table


def _listed(path: str, value: Any, problems: Sequence[str]) -> Iterator[Record]:
    """The records that have a problem, with the keys under which they are listed."""
    if isinstance(value, list):
        for item in value:
            yield from _listed(path, item, problems)
    elif isinstance(value, dict) and (not path or names.first_named(value, problems)):
        yield value | {PART: path}
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _listed(f"{path}/{key}", item, problems)


def _of_records(
    records: Iterator[Record], dump: Dump, request: SampleRequest
) -> pd.DataFrame:
    first = next(records, {})
    records = chain([first] if first else [], records)
    if not ({"input", "score"} <= first.keys() and {"gts", "output"} & first.keys()):
        return request.frame_of_records(records, dump.notes)
    table = request.frame_of_records(map(_verl, records), dump.notes, "input")
    if _ROLLOUT in table:
        # An agent's rollout has a line for each output, each with a prompt of its own.
        rollouts, outputs = table.pop(_ROLLOUT), table.pop(_OUTPUT)
        if "characters" in table:
            table["characters"] = table["characters"].groupby(rollouts).transform("sum")
        is_later = outputs > outputs.groupby(rollouts).transform("min")
        table = table[~is_later].reset_index(drop=True)
    if "acc" in table.select_dtypes("number") and "score" in table:
        # verl reports `acc`. A missing one is a failure, unless its source has none.
        sources = table.get("data_source", np.zeros(len(table)))
        has_acc = table["acc"].notna().groupby(sources, observed=True).transform("any")
        table["acc"] = table["acc"].fillna(table["score"].mask(has_acc.eq(True), 0))
        dump.scores = ["acc"]
    return table


def _verl(line: Record) -> Record:
    # Problems may share a prompt, and differ in an image and its answer.
    line["input"] = f"{line.get('input')}\n{line.get('gts')}"
    if type(uid := line.get("uid")) is str and (found := _VERL_UID.fullmatch(uid)):
        del line["uid"]
        # 53 bits, which a float holds exactly.
        line[_ROLLOUT] = hash((found[1], str(line.get("step")))) >> 11
        line[_OUTPUT] = int(found[2])
    return line


def _lm_eval(log: LogFile, dump: Dump, problem: str | None) -> Iterable[Record]:
    """`samples_TASK_TIME.jsonl`, with a column `metric,filter` for each score."""
    documents: dict[str, Record] = defaultdict(dict)
    # A document has a line for each filter, and those are not more samples of it.
    for line in json_text.records(log, live=False):
        document = documents[str(line["doc_id"])]
        kept = "doc" if problem and problem not in line else problem
        document |= {key: line[key] for key in ("doc_id", kept or "") if key in line}
        match line.get("resps"):
            case [[str(response), *_]] if "until" in str(line.get("arguments")):
                document["characters"] = len(response)
        for name in (key for key in line if key not in _OWN_FIELDS):
            column = f"{name},{line.get('filter', 'none')}".removesuffix(",none")
            document |= _score_cells(dump, column, line[name])
    dump.path_ending = [""]
    if named := eval_results.LM_EVAL_NAME.fullmatch(log.stem):
        dump.benchmark = named["task"]
        # Without its results, or with those of another layout, the samples stand alone.
        with suppress(ValueError, OSError, *_MISFITS):
            _add_results(dump, log, named["time"])
    return documents.values()


def _add_results(dump: Dump, log: LogFile, time: str) -> None:
    """The results of the same time are `results_TIME.json`, or have the user's name."""
    folder = log.absolute.rpartition("/")[0]
    found = (log.fs or glob).glob(f"{glob.escape(folder)}/*_{time}.json")
    file = log.beside(min(found).replace("\\", "/").rpartition("/")[2])
    results = json_text.loads(file.read())
    dump.model = eval_results.model_of(results)
    if folder.endswith(f"/{results.get('model_name_sanitized')}"):
        dump.path_ending = ["", ""]
    elif step_in(dump.model) is None:
        dump.path_ending = [file.stem.removesuffix(f"_{time}")]
    for name in dump.scores:
        if way := eval_results.stated_way(results, dump.benchmark, name.split(",")[0]):
            dump.better[name] = way
    figures = results["results"][dump.benchmark].items()
    dump.reported = {k.removesuffix(",none"): {k: v} for k, v in figures}
    dump.reported_size = results["n-samples"][dump.benchmark]["effective"]


def _lighteval(log: LogFile, dump: Dump, problem: str | None) -> Iterable[Record]:
    """`details/MODEL/TIME/details_TASK|FEWSHOT_TIME.parquet`."""
    named: Any = eval_results.LIGHTEVAL_NAME.fullmatch(log.stem)
    dump.benchmark, dump.variant = named["task"], {"few-shot": named["shots"] or "0"}
    in_own_folder = log.absolute.split("/")[-2] == named["time"]
    dump.path_ending = ["", ""] if in_own_folder else [""]
    for row in stored.parquet_records(log):
        sample = {"doc_id": row["doc"]["id"]}
        sample |= {} if problem in (None, "problem") else {"doc": row["doc"]}
        if texts := (row.get("model_response") or {}).get("text"):
            sample["characters"] = len(texts[0])
        for name, value in row["metric"].items():
            if isinstance(value, dict) and "logprobs" in value:
                value = [value["logprobs"], value.get("weights")]
            sample |= _score_cells(dump, name, value)
        yield sample


def _score_cells(dump: Dump, column: str, value: Any) -> Record:
    """A sample's cells for a metric; none if it has no score, as under `f1`."""
    if column not in dump.scores:
        dump.scores.append(column)
    metric = column.partition(",")[0]
    if metric == "perplexity" and isinstance(value, Real):
        value = [value, 1]
    match value:
        case Real() | None | "True" | "False":
            return {column: value}
        case [int(log_p) | float(log_p), int(n)] if n and "perplexity" in metric:
            score, reducer = math.exp(min(-log_p / n, _MOST_NATS)), GEOMETRIC
        case [int(log_p) | float(log_p), int(n)] if n and metric == "bits_per_byte":
            score, reducer = -log_p / n / math.log(2), WEIGHTED
        case [bool(), *_]:  # One for each instruction, which all count the same.
            score, n, reducer = statistics.fmean(value), len(value), WEIGHTED
        case _:
            return {}
    return {column: score, column + WEIGHT: n, column + REDUCER: reducer}


def _inspect(log: LogFile, dump: Dump, problem: str | None) -> Iterable[Record]:
    """An `.eval` archive or its JSON, with a sample for each id and epoch."""
    items = _archived(log) if log.head[:2] == b"PK" else stream_items(text.chunks(log))
    header: Record = {}
    epochs: dict[str, dict[int, Record]] = defaultdict(dict)
    for key, value in items:
        if key != "samples":
            header[key] = value
        elif value is not None:  # A sample that was tried again replaces its row.
            sample = _inspect_sample(dump, value, problem)
            epochs[str(value["id"])][value.get("epoch", 1)] = sample
    _add_header(dump, header)
    reducer, *_ = header["eval"].get("config", {}).get("epochs_reducer") or ["mean"]
    reducers = {name + REDUCER: reducer for name in dump.scores if reducer != "mean"}
    return (own[epoch] | reducers for own in epochs.values() for epoch in sorted(own))


def _inspect_sample(dump: Dump, sample: Record, problem: str | None) -> Record:
    scores, record = sample.get("scores") or {}, {}
    for name, value in flatten({k: v["value"] for k, v in scores.items()}).items():
        record[name] = _GRADES.get(str(value).lower(), value)
    dump.scores += [name for name in record if name not in dump.scores]
    record |= {key: sample[key] for key in (*_TIMES, problem or "") if key in sample}
    completion = (sample.get("output") or {}).get("completion")
    return record | {
        "doc_id": sample["id"],
        "pred": next((score.get("answer") for score in scores.values()), None),
        "characters": None if completion is None else len(completion),
        "metadata": sample.get("metadata") or {},
    }


def _add_header(dump: Dump, header: Record) -> None:
    about, results = header["eval"], header.get("results") or {}
    settings = {key: about.get(key) for key in ("model_args", "task_args", "metadata")}
    spelled = " ".join(f"{key}={value}" for key, value in flatten(settings).items())
    dump.model = with_step(str(about.get("model") or ""), spelled)
    dump.benchmark = str(about.get("task") or "").rpartition("/")[2]
    for key, value in flatten(about.get("task_args") or {}).items():
        if step_in(f"{key}={value}") is None and not is_secret(key, str(value)):
            dump.variant[key] = str(value)
    dump.path_ending = [""]
    if (status := header.get("status", "started")) != "success":
        dump.notes.append(f"Its status is {status!r}, so it may lack some samples.")
    if "task_id" in about:
        dump.attempt = about["task_id"], dump.benchmark, str(dump.variant)
        dump.rank = status == "success", str(about.get("created"))
    dump.reported_size = results.get("total_samples") or 0
    for result in results.get("scores") or []:
        part = f"{result.get('scorer')}/{result['name']}"
        column = part if part in dump.scores else result["name"]
        reducer = f" ({result['reducer']})" if result.get("reducer") else ""
        for name, metric in result["metrics"].items():
            if not name.removeprefix("bootstrap_").startswith(_SPREADS):
                dump.reported.setdefault(column, {})[name + reducer] = metric["value"]


def _archived(log: LogFile) -> Iterator[tuple[str, Any]]:
    """The header's fields, and the samples' summaries as if they were among them."""
    import zstandard

    faults = zipfile.BadZipFile, zlib.error, zstandard.ZstdError, EOFError, RuntimeError
    try:
        with log.seekable() as file, zipfile.ZipFile(file) as archive:
            members = archive.namelist()
            # An evaluation that did not finish has only its journal.
            header = _HEADER if _HEADER in members else "_journal/start.json"
            yield from stream_items(_unpacked(archive, header))
            journal = [m for m in members if m.startswith("_journal/summaries/")]
            for name in ["summaries.json"] if "summaries.json" in members else journal:
                for _, summary in stream_items(_unpacked(archive, name)):
                    yield "samples", summary
    except faults as error:
        raise InputError(f"The archive is damaged or cut off ({error}).") from None


def _unpacked(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    import zstandard

    member = archive.getinfo(name)
    if member.file_size > (limit := unpacked_limit(member.compress_size)):
        raise too_large(limit, "Convert it to JSON with `inspect log convert`.")
    if member.compress_type == _ZSTD:
        # zipfile gives the packed bytes of a member that seems to be stored as it is.
        packed = copy.copy(member)
        packed.compress_type = zipfile.ZIP_STORED
        packed.file_size = member.compress_size
        del packed.CRC
        unpack = zstandard.ZstdDecompressor().stream_reader
        stream: Any = unpack(archive.open(packed), read_across_frames=True)
    else:
        stream = archive.open(member)
    left, checksum = member.file_size, 0
    with stream:
        while chunk := stream.read(CHUNK):
            left, checksum = left - len(chunk), zlib.crc32(chunk, checksum)
            if left < 0 or (left == 0 and checksum != member.CRC):
                raise zipfile.BadZipFile(f"the checksum of {name} is wrong")
            yield chunk


# How to tell each harness's file, how to read it, and what it holds.
_HARNESSES = (
    (eval_results.is_lm_eval, _lm_eval, "lm-eval's have a 'doc_id' and metrics."),
    (eval_results.is_lighteval, _lighteval, "lighteval's have 'doc.id' and 'metric'."),
    (eval_results.is_inspect, _inspect, "inspect's have an 'id' and 'scores'."),
)
