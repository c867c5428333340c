"""The project's own baselines are of the current drawing revision."""

import json

import pytest

from rlgg.testing import baseline
from rlgg.testing.baseline import REVISION
from tests import seal


def test_no_baseline_is_of_a_stale_revision():
    paths = [path.with_suffix(".json") for path in seal.BASELINES.rglob("*.png")]
    assert paths
    stale = [path.name for path in paths if baseline.load(path).revision != REVISION]
    assert stale == [], "Their images are not being compared. Run `make baselines`."


@pytest.mark.skipif(not seal.SEAL.exists(), reason="no revision has been released")
def test_no_image_has_changed_under_its_revision():
    sealed, now = json.loads(seal.SEAL.read_text()), seal.current()
    assert seal.broken(sealed, now) == [], seal.ADVICE
    assert sealed == now, "Run `make seal`."


def test_only_a_higher_revision_may_change_a_sealed_image(tmp_path):
    (tmp_path / "kept.png").write_bytes(b"1")
    (tmp_path / "changed.png").write_bytes(b"2")
    sealed = seal.current(tmp_path)
    (tmp_path / "changed.png").write_bytes(b"3")
    (tmp_path / "added.png").write_bytes(b"4")
    now = seal.current(tmp_path)
    assert seal.broken(sealed, now) == ["changed.png"]
    assert seal.broken(sealed, now | {"revision": REVISION + 1}) == []
