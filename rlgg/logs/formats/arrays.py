"""Bare numbers: NumPy's .npy and .npz, never unpickled, and text of one a line."""

from __future__ import annotations

import io
import math
import re
from itertools import islice
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...frame.cells.records import columns_table
from ...frame.nested import keys
from ...frame.runs import Run
from ..decode.dialect import Dialect, is_number
from ..decode.text import blocks, head_text
from ..files import CHUNK, UNPACKED_FLOOR, LogFile, too_large
from ..find.metric_files import CURVE_FILE, STEP_FILE
from ..tables.delimited import read_table
from ..tables.request import Request

_MAGIC = b"\x93NUMPY"
_NOT_CURVES = re.compile(
    r"(?:^|[\W_])(?:weights?|bias(?:es)?|params?|parameters|kernel|theta|embed\w*|q|[wb]\d*"
    r"|q_?table|policy|model|checkpoint|ckpt|buffer|obs|observations|states|actions)\d*$",
    re.IGNORECASE,
)
_MOST_RUNS = 100  # A matrix with more rows and more columns than this holds no curves.
_CELL = re.compile(r"[^\s,\[\]]+")
_FEWEST_LINES = 5  # In a folder, a shorter file is a seed, a process id or a score.


def is_numpy(log: LogFile) -> bool:
    """An array's magic bytes, or a zip archive of arrays."""
    archive = log.head.startswith(b"PK\x03\x04") and b".npy" in log.head[:1000]
    return archive or log.head.startswith(_MAGIC)


def read_numpy(log: LogFile, request: Request) -> list[Run]:
    """The arrays that may be curves, read as the same lists in JSON would be."""
    is_npy = log.head.startswith(_MAGIC)
    if not log.named and _NOT_CURVES.search(log.stem):
        log.leave_out("an array", "it is named like weights or data")
        return []
    if is_npy and not log.named and STEP_FILE.fullmatch(log.metric):
        return []  # It is read with the curves beside it.
    arrays = {log.metric: _of_npy(log)} if is_npy else npz_arrays(log)
    if is_npy and log.steps:
        try:
            steps = _of_npy(log.steps)
        except InputError as error:
            log.notes.append(f"Skipped its steps, in {log.steps.name!r}. {error}")
        else:
            if steps.ndim == 1 and len(steps) in arrays[log.metric].shape:
                arrays = {log.steps.metric: steps} | arrays
    has_matrix = any(array.ndim > 1 for array in arrays.values())
    if has_matrix and not log.named and any(map(_NOT_CURVES.search, arrays)):
        log.leave_out("an array", "it holds weights or data")
        return []
    has_steps = any(map(keys.is_axis, arrays))
    curves: dict[str, Any] = {}
    for name, array in arrays.items():
        array = array.squeeze() if array.size > 1 else array
        # In a folder, a matrix must be named like a metric to be told from weights.
        sure = log.named or log.matched or CURVE_FILE.search(f"{log.stem} {name}")
        is_small = array.ndim == 2 and sure and min(array.shape) <= _MOST_RUNS
        has_shape = array.ndim < 2 or is_small or (has_steps and array.ndim <= 3)
        if array.dtype.names:
            curves |= {field: array[field] for field in array.dtype.names}
        elif not (has_shape and array.dtype.kind in "iufbU"):
            why = f"{array.dtype} of the shape {array.shape} is no curve"
            log.leave_out("an array", why)
            if sure or has_steps:
                log.notes.append(f"Skipped {name!r}: {why}.")
        elif array.ndim == 2 and array.shape[1] == len(log.columns):
            log.options_used.add("columns")
            curves |= dict(zip(log.columns, array.T, strict=True))
        else:
            curves[name] = array if array.ndim else array.item()
    return request.runs_of_data(curves, log)


def npz_arrays(log: LogFile) -> dict[str, NDArray[Any]]:
    """An archive's arrays. Those that are pickled are noted and left out."""
    arrays = {}
    with log.archive() as archive:
        for name in archive.namelist():
            try:
                arrays[name.removesuffix(".npy")] = _array(archive.read(name))
            except InputError as error:
                log.notes.append(f"Skipped {name!r}. {error}")
    return arrays


def _of_npy(log: LogFile) -> NDArray[Any]:
    data = b"".join(islice(log.chunks(), UNPACKED_FLOOR // CHUNK + 1))
    if len(data) > UNPACKED_FLOOR:
        raise too_large(UNPACKED_FLOOR)
    return _array(data)


def _array(data: bytes) -> NDArray[Any]:
    """Unlike numpy's loader, this allocates nothing for a shape that is not there."""
    file, npy = io.BytesIO(data), np.lib.format
    try:
        first = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
        shape, by_column, dtype = read_header(file)
        if not dtype.hasobject:
            flat = np.frombuffer(data, dtype, math.prod(shape), file.tell())
            return flat.reshape(shape, order="F" if by_column else "C")
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        raise InputError(f"It is no whole array ({error}).") from None
    raise InputError(
        "It holds pickled objects, which are never loaded. Save plain numbers, "
        "with np.savez for several lists."
    )


def is_number_lines(log: LogFile) -> bool:
    """Nothing but numbers. With a comma, a line might be two of them."""
    lines = list(filter(str.strip, head_text(log, 2000).split("\n")))[:20]
    is_curve = log.named or log.metric != "value"
    fewest = 1 if log.step is not None else 2 if is_curve else _FEWEST_LINES
    single = all(is_number(x) and len(x.replace(",", " ").split()) == 1 for x in lines)
    return ((len(lines) >= fewest and single) or _is_one_row(log)) and not log.columns


def _is_one_row(log: LogFile) -> bool:
    """Whether a file is one line of numbers, as a printed list is."""
    line = head_text(log).strip()
    cells = _CELL.findall(line[:2000])[:20]
    enough = len(cells) >= _FEWEST_LINES and all(map(is_number, cells))
    return enough and "\n" not in line and log.suffix != ".json"


def read_number_lines(log: LogFile, request: Request) -> list[Run]:
    """The curve, named as the file's name suggests."""
    if _is_one_row(log):
        cells = _CELL.findall(b"".join(blocks(log)).decode())
        table = columns_table({log.metric: cells})
    else:
        table = read_table(log, Dialect(";", -1, [log.metric]), request)
    return request.runs_of_table(table, log)
