"""A file as text in blocks of whole lines, or else what it looks like."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from ...errors import InputError, counted
from ..files import HEAD, LogFile

MAX_LINE = 64 << 20
REMARKS = (b"#", b"//", b"```")
TABLE_SUFFIXES = (".csv", ".tsv")

_WIDE = [f"utf-{bits}{end}" for bits in (16, 32) for end in ("", "-le", "-be")]
_ENCODINGS = ("utf-8", "cp1252", *_WIDE)
_WIDE_SAMPLE = 256  # Bytes. On more, chardet misses UTF-16 with no byte order mark.
COLOR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_ROW_OF_NUMBERS = re.compile(r"(?:#.*\n|\s)*+[-+.0-9e,;\t ]+$", re.MULTILINE)
_CONTROL = re.compile(r"[\x01-\x06\x0e-\x19]")
NAME_COLUMNS = "Name each of its columns, as in columns=['step', 'reward']."
IN_PYTHON = "Load it in Python, and give its lists or table to rl.tidy."
_UNPACK = "Unpack it first."
_NO_NUMBERS = "Name the log that it was made from."
_DOWNLOAD = "Download the raw file, or export the table as CSV."
_PICKLE = "a pickle, which is never loaded", f"If you trust it: {IN_PYTHON}"
_WITH_MAGIC = (".wandb", ".parquet", ".npy", ".npz", ".xlsx")
_SIGNATURES = {
    rb"\x80[\x02-\x05]|PK\x03\x04.{,196}\.pkl": _PICKLE,
    rb"\x93NUMPY": ("a NumPy array", IN_PYTHON),
    rb"SQLite format 3\0": ("a database of no known tracker", IN_PYTHON),
    rb"\x89HDF": ("an HDF5 file", IN_PYTHON),
    rb"ARROW1\0": ("a Feather file", IN_PYTHON),
    rb"MATLAB [0-9.]+ MAT": ("a MATLAB file", IN_PYTHON),
    rb"\xd0\xcf\x11\xe0": ("an old Excel workbook", "Save it as .xlsx or CSV."),
    rb"PK\x03\x04": ("a zip archive", _UNPACK),
    rb"BZh[1-9]1AY": ("a bzip2 file", _UNPACK),
    rb"\xfd7zXZ": ("an xz file", _UNPACK),
    rb"\x28\xb5\x2f\xfd": ("a Zstandard file", _UNPACK),
    rb".{99}\0.{157}ustar[\0 ]": ("a tar archive", _UNPACK),
    rb"\x89PNG|\xff\xd8\xff": ("a picture", _NO_NUMBERS),
    rb"%PDF": ("a PDF", _NO_NUMBERS),
    rb"version https://git-lfs": ("a pointer of Git LFS", "Run git lfs pull."),
    rb"(?i)<(!doctype|html|\?xml)": ("a web page or XML", _DOWNLOAD),
}


def _encoding_of(head: bytes) -> str:
    # What starts as ASCII may go on as UTF-8, and spares chardet's 25 MB of models.
    if head.isascii() and b"\0" not in head:
        return "utf-8"
    import chardet

    size = _WIDE_SAMPLE if b"\0" in head else HEAD
    found = chardet.detect(head, include_encodings=_ENCODINGS, max_bytes=size)
    return found["encoding"] or "utf-8"


def _decoded(log: LogFile, pieces: Iterable[bytes]) -> Iterator[str]:
    """Pieces of a file as text, without a byte order mark."""
    log.encoding = log.encoding or _encoding_of(log.head)
    # It is never flushed, so half a character at the end does not spoil a number.
    texts = map(codecs.getincrementaldecoder(log.encoding)("replace").decode, pieces)
    try:
        yield next(texts, "").removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(f"{error}. Leave out encoding=, or name another.") from None
    yield from texts


def chunks(log: LogFile) -> Iterator[bytes]:
    """The content as UTF-8."""
    return map(str.encode, _decoded(log, log.chunks()))


def head_text(log: LogFile, size: int = HEAD) -> str:
    """The start of a file as text; empty if it is not text."""
    if "head" not in log.cache:
        head = "" if by_magic(log) else "".join(_decoded(log, [log.head]))
        is_text = 20 * len(_CONTROL.findall(head, 0, 2000)) <= min(len(head), 2000) + 20
        log.cache["head"] = io.StringIO(head, newline=None).read() if is_text else ""
    return log.cache["head"][:size]


def blocks(log: LogFile) -> Iterator[bytes]:
    """Blocks of UTF-8 that end in a newline, and then the last line if it has none."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    pending: list[bytes] = []
    for chunk in map(str.encode, map(newlines.decode, _decoded(log, log.chunks()))):
        if end := chunk.rfind(b"\n") + 1:
            yield b"".join([*pending, memoryview(chunk)[:end]])
            pending.clear()
        pending.append(chunk[end:])
        if sum(map(len, pending)) > MAX_LINE:
            raise InputError(
                f"It has a line longer than {MAX_LINE >> 20} MB, which is the limit."
            )
    held = newlines.decode("", final=True).encode()  # A "\r" that ended the file.
    last = b"".join(pending).rstrip(b"\0\x1a") + held
    if last.strip() and (held or not log.cut_short):
        yield last


def lines(log: LogFile) -> Iterator[tuple[int, bytes]]:
    """Each line's number from 1, and the line with its newline."""
    # BytesIO finds long lines faster than `split` does.
    return enumerate(chain.from_iterable(map(io.BytesIO, blocks(log))), 1)


def console_lines(log: LogFile) -> Iterator[tuple[int, str]]:
    """The same as text, without colour codes."""
    return ((number, COLOR_CODE.sub("", line.decode())) for number, line in lines(log))


def lines_with(log: LogFile, mark: bytes) -> Iterator[str]:
    """A console's lines that hold a mark, which may come after much else."""
    if log.suffix not in TABLE_SUFFIXES and head_text(log):
        for block in (block for block in blocks(log) if mark in block):
            marked = (line for line in io.BytesIO(block) if mark in line)
            yield from (COLOR_CODE.sub("", line.decode()) for line in marked)


def note_skipped(log: LogFile, kind: str, places: Iterable[int], unit: str) -> None:
    """Note damaged records, and where the first few are."""
    if places := list(places):
        shown = ", ".join(map(str, places[:5])) + (", …" if len(places) > 5 else "")
        what = counted(len(places), f"damaged {kind}")
        units = unit if len(places) == 1 else f"{unit}s"
        log.notes.append(f"Skipped {what}, at {units} {shown}.")


def by_magic(log: LogFile) -> tuple[str, str] | None:
    """A phrase such as "a zip archive", and what to do if no format takes the file."""
    if log.suffix == ".ipynb":
        return "a notebook", "Save what its training cell printed as a text file."
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, log.head, re.DOTALL):
            return kind
    return None


def looks_like(log: LogFile) -> tuple[str, str]:
    """Of a file in no known format: a phrase such as "a pickle", and advice."""
    if known := by_magic(log):
        return known
    if log.suffix in _WITH_MAGIC or "tfevents" in log.name:
        return "a damaged file, as its start does not fit its name", "Copy it again."
    if not (start := head_text(log, 2000)).strip():
        return "binary data", IN_PYTHON
    if re.search(r'(?m)^\s*[\[{]\s*["{]', start):
        return "JSON with other text around it", "Delete that text."
    if _ROW_OF_NUMBERS.match(start):
        return "a table with no header", NAME_COLUMNS
    advice = "For prose, give a template, as in line='reward {reward} at step {step}'."
    return "text with no table and no key that comes again", advice
