import struct
from pathlib import Path

import pytest
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import masked_crc32c


@pytest.fixture
def fixtures():
    return Path(__file__).parent / "fixtures"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file into a temporary working folder, and return its path."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def events():
    """The bytes of an event file, from Event messages or (tag, step, value)s."""

    def record(event):
        if isinstance(event, tuple):
            tag, step, value = event
            event = Event(wall_time=1.7e9 + abs(step) % 1000, step=step)
            event.summary.value.add(tag=tag, simple_value=value)
        payload = event.SerializeToString()
        parts = struct.pack("<Q", len(payload)), payload
        return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in parts)

    return lambda *items: b"".join(map(record, items))


@pytest.fixture(scope="session")
def points():
    """A frame as {metric: [(step, value), ...]}."""
    return lambda frame: {
        key: list(zip(rows["step"], rows["value"], strict=True))
        for key, rows in frame.groupby("metric", observed=True)
    }
