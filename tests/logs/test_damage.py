"""A log that is cut or corrupted anywhere gives a true subset, or an InputError."""

import gzip
import io
import json
import os
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlgg as rl

FIXTURES = Path(__file__).parent / "fixtures"
EXAMPLES = int(os.environ.get("RLGG_DAMAGE_EXAMPLES", "20"))
ROWS = [
    {"step": s, "loss": 1 / (s + 2.3), "acc": 1 - 1 / (s + 1.7)} for s in range(1, 13)
]


def each(template, head=""):
    return (head + "".join(template.format(**row) + "\n" for row in ROWS)).encode()


def evaluations():
    np.savez(file := io.BytesIO(), timesteps=[1, 2], results=[[0.5, 1], [2, 3]])
    return file.getvalue()


RULE = "-" * 20
TEXTS = {
    "a.csv": each("{step},{loss},{acc}", "step,loss,acc\n"),
    "chart.csv": each('"{step}","{loss}","{loss}"', '"Step","a - y","a - y__MIN"\n'),
    "monitor.csv": each("{loss},5,{step}.123456789", '#{"t_start": 1.5}\nr,l,t\n'),
    "a.jsonl": each('{{"step": {step}, "a": {{"loss": {loss}}}}}'),
    "a.json": json.dumps(ROWS, indent=1).encode(),
    "tb.json": json.dumps([[1.7e9, row["step"], row["loss"]] for row in ROWS]).encode(),
    "scores.json": json.dumps(
        [{"seed": s, "xs": [1, 2], "ys": [s, 0.5]} for s in (1, 2)]
    ).encode(),
    "trainer_state.json": json.dumps({"log_history": ROWS}, indent=2).encode(),
    "verl.log": each("step:{step} - loss:{loss:.3f} - acc:{acc:.3f}"),
    "hf.log": each("{{'loss': {loss}, 'epoch': {step}}}"),
    "box.log": each(RULE + "\n| step | {step} |\n| loss | {loss} |\n" + RULE),
    "loss": each("1700000000000 {loss} {step}"),
    "stored.csv": (FIXTURES / "stored-v1.csv").read_bytes(),
    "stored.parquet": (FIXTURES / "stored-v1.parquet").read_bytes(),
    "mlflow.db": gzip.decompress((FIXTURES / "mlflow.db.gz").read_bytes()),
}
CHECKSUMMED = {
    "events.out.tfevents.1": None,
    "a.wandb": (FIXTURES / "run-abc123.wandb").read_bytes()[:4000],
    "evaluations.npz": evaluations(),
    "a.csv.gz": gzip.compress(TEXTS["a.csv"], mtime=0),
}


@pytest.fixture
def whole(name, events, write):
    scalars = ((key, row["step"], row[key]) for row in ROWS for key in ("loss", "acc"))
    content = (TEXTS | CHECKSUMMED)[name] or events(*scalars)
    found = points_in(write(name, content))
    assert found
    return content, found


def points_in(path):
    with warnings.catch_warnings(action="ignore", category=rl.DataWarning):
        try:
            frame = rl.read(path, restarts="keep")
        except rl.InputError:
            return set()
    return set(
        zip(frame["metric"], frame["step"], map(repr, frame["value"]), strict=True)
    )


@pytest.mark.parametrize("name", TEXTS | CHECKSUMMED)
@settings(max_examples=EXAMPLES)
@given(data=st.data())
def test_cut_anywhere(write, whole, name, data):
    content, expected = whole
    cut = data.draw(st.integers(0, len(content)))
    wrong = points_in(write(name, content[:cut])) - expected
    # A table's last cell, cut by a digit or two, looks like one typed with no newline.
    in_last_cell = name in ("a.csv", "monitor.csv") and not content[:cut].endswith(
        b"\n"
    )
    assert len(wrong) <= in_last_cell


@pytest.mark.parametrize("name", TEXTS | CHECKSUMMED)
@settings(max_examples=EXAMPLES)
@given(data=st.data(), noise=st.binary(max_size=4), length=st.integers(0, 4))
def test_corrupted_anywhere(write, whole, name, data, noise, length):
    content, expected = whole
    at = data.draw(st.integers(0, len(content)))
    found = points_in(write(name, content[:at] + noise + content[at + length :]))
    assert name not in CHECKSUMMED or found <= expected
