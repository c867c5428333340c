import gzip
import json
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest

import rlgg as rl
from rlgg.logs.decode import json_text, text

EXAMPLE = Path(__file__).parents[2] / "examples" / "data" / "health"


def line(**fields):
    rollout = {"is_validation": False, "group_id": 0, "status": "completed"}
    return json.dumps(rollout | {"turns": [{}], "reward": 1.0, "advantage": 0} | fields)


def dump(folder, *lines):
    folder.mkdir(exist_ok=True)
    path = folder / "rollout_samples.jsonl"
    path.write_text("\n".join(lines))
    return path


def test_counts(tmp_path):
    path = dump(
        tmp_path,
        line(reward=0.5, advantage=-0.5),
        line(reward=0.5000001, advantage=1e-10, turns=[{}, {}]),
        "",
        line(group_id=1, reward=None, advantage=None, status="error", turns=[]),
        line(group_id=1, reward=float("nan"), advantage=float("nan")),
        line(group_id=2, reward=0, advantage=2e-9),
        line(group_id=9, is_validation=True, reward=7, advantage=3),
    )
    summary = rl.summarize_rollouts(path)
    assert "upper bound" in summary.pop("note")
    assert summary == {
        "recorded_train_rollouts": 5,
        "validation_rollouts": 1,
        "groups": 3,
        "statuses": {"completed": 4, "error": 1},
        "turns": {0: 1, 1: 3, 2: 1},
        "distinct_rewards": 2,
        "nonzero_advantage": 2,
        "unscored": 2,
    }


def test_a_run_folder_agrees_with_pandas():
    table = pd.read_json(EXAMPLE / "rollout_samples.jsonl", lines=True)
    train = table[~table["is_validation"]]
    summary = json.loads(json.dumps(rl.summarize_rollouts(EXAMPLE)))
    assert summary["groups"] == train["group_id"].nunique()
    assert summary["statuses"] == train["status"].value_counts().to_dict()
    assert summary["unscored"] == train["reward"].isna().sum() > 0
    assert summary["nonzero_advantage"] == (train["advantage"].abs() > 1e-9).sum()


def test_torn_lines_are_skipped_with_one_warning(tmp_path):
    path = dump(tmp_path, line(), line(reward="high"), line()[:20])
    with pytest.warns(rl.DataWarning, match="at line 3.*1 record") as caught:
        assert rl.summarize_rollouts(path)["recorded_train_rollouts"] == 1
    assert len(caught) == 1


@pytest.mark.parametrize(
    "save", [gzip.compress, lambda data: data.decode().encode("utf-16")]
)
def test_a_dump_may_be_packed_or_in_another_encoding(tmp_path, save):
    path = tmp_path / "rollout_samples.jsonl"
    path.write_bytes(save((EXAMPLE / path.name).read_bytes()))
    assert rl.summarize_rollouts(path) == rl.summarize_rollouts(EXAMPLE)


def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE", 100)
    (path := tmp_path / "dump").write_text(line(status="x" * 200))
    with pytest.raises(rl.InputError, match=r"dump'\. It has a line longer"):
        rl.summarize_rollouts(path)


def test_memory_does_not_grow_with_the_rollouts(tmp_path, monkeypatch):
    def peak(count):
        records = (json.loads(line(group_id=i % 8)) for i in range(count))
        monkeypatch.setattr(json_text, "records", lambda log, live: records)
        tracemalloc.start()
        assert rl.summarize_rollouts(dump(tmp_path))["groups"] == 8
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(100) + 50_000 > peak(5_000)


def test_an_empty_dump_has_no_rollouts(tmp_path):
    assert rl.summarize_rollouts(dump(tmp_path))["recorded_train_rollouts"] == 0


def test_errors_name_the_path(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(rl.InputError, match=r"no rollout_samples\.jsonl under"):
        rl.summarize_rollouts(tmp_path)
    with pytest.raises(rl.InputError, match=r"No file matches .*absent"):
        rl.summarize_rollouts(tmp_path / "absent")
    with pytest.raises(rl.InputError, match="holds no rollouts"):
        rl.summarize_rollouts(dump(tmp_path / "a", '{"step": 1, "reward": 2}'))
    dump(tmp_path / "b", line())
    with pytest.raises(rl.InputError, match="several dumps"):
        rl.summarize_rollouts(tmp_path)
