"""One rule for nested data, in JSON and in memory."""

import json

import pytest

import rlgg as rl

STEPS = [10, 20, 30, 40]


def curve(seed):
    return [seed + step / 100 for step in STEPS]


def run(seed):
    return {"steps": STEPS, "reward": curve(seed)}


def records(seed):
    return [{"step": step, "reward": seed + step / 100} for step in STEPS]


def both(write, data):
    return rl.read(write("a.json", json.dumps(data))), rl.tidy(data)


SEEDS = (0, 1, 2)
FORMS = {
    "named seeds": {f"seed_{s}": run(s) for s in SEEDS},
    "numbered runs": {str(s): run(s) for s in SEEDS},
    "numbered records": {str(s): records(s) for s in SEEDS},
    "a list of runs": [run(s) for s in SEEDS],
    "runs with seeds": {"runs": [{"seed": s, **run(s)} for s in SEEDS]},
    "a matrix": {"steps": STEPS, "reward": [curve(s) for s in SEEDS], "lr": 0.1},
    "by columns": {
        "seeds": SEEDS,
        "steps": STEPS,
        "reward": list(zip(*map(curve, SEEDS), strict=True)),
    },
    "seeds last": {"steps": STEPS, "reward": {f"run{s}": curve(s) for s in SEEDS}},
    "pairs": {
        f"seed{s}": {"reward": list(zip(STEPS, curve(s), strict=True))} for s in SEEDS
    },
    "steps as keys": {
        f"seed{s}": {f"step_{t}": {"reward": [s, s + t / 50]} for t in STEPS}
        for s in SEEDS
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_the_levels_above_the_seeds_are_identifiers(write, form):
    data = {task: dict.fromkeys(("PPO", "SAC"), FORMS[form]) for task in ("a", "b")}
    for frame in both(write, data):
        assert set(frame["metric"]) == {"reward"}
        runs = frame.groupby(["task", "method", "seed"], observed=True)
        assert len(runs) == frame["run"].nunique() == 12
        for (*_, seed), own in runs:
            assert own["step"].tolist() == STEPS
            assert own["value"].tolist() == pytest.approx(curve(int(seed)))


@pytest.mark.parametrize(
    ("keys", "column", "labels"),
    [
        (("lr=0.1", "lr=0.2"), "lr", {"0.1", "0.2"}),
        (("lr=0.1", "clip=0.2"), "variant", {"lr=0.1", "clip=0.2"}),
    ],
)
def test_keys_that_assign_one_setting_name_its_column(write, keys, column, labels):
    for frame in both(write, dict.fromkeys(keys, FORMS["steps as keys"])):
        assert list(frame.columns[4:]) == [column, "seed"]
        assert set(frame[column]) == labels


@pytest.mark.parametrize(
    "data",
    [
        {"items": [{"question": f"q{i}", "correct": i == 0} for i in range(4)]},
        [{"idx": i, "correct": i == 0} for i in range(4)],
        {f"q{i}": {"correct": i == 0} for i in range(4)},
        {"question": list("abcd"), "correct": [1, 0, 0, 0]},
    ],
)
def test_scored_problems_give_their_mean(write, data):
    for frame in both(write, data):
        assert frame["value"].tolist() == [0.25]


@pytest.mark.parametrize(
    "data",
    [
        {"env/all/correct": [0.1, 0.2, 0.3]},
        {"ppo/seed_0/return": [0.1, 0.2, 0.3]},
        [{"correct": value} for value in (0.1, 0.2, 0.3)],
    ],
)
def test_a_name_alone_changes_no_curve(write, points, data):
    key = next(iter(data if isinstance(data, dict) else data[0]))
    for frame in both(write, data):
        assert points(frame) == {key: [(0, 0.1), (1, 0.2), (2, 0.3)]}


def test_the_dicts_within_a_run_are_no_runs(write):
    tests = {mode: {"rewards": [1, 2]} for mode in ("greedy", "sampled")}
    tests["greedy"]["confusion"] = [[9, 1], [2, 8]]
    frame = rl.read(write("a.json", json.dumps({"rewards": [1, 2, 3], "tests": tests})))
    assert frame["run"].nunique() == 1
    assert set(frame["metric"]) == {"rewards", *(f"tests/{m}/rewards" for m in tests)}


def test_records_with_settings_and_curves_are_runs(write):
    data = [{"lr": lr, "best": 1, "rewards": curve(0)} for lr in (0.1, 0.1, 0.2)]
    assert rl.read(write("a.json", json.dumps(data)))["run"].nunique() == 3


def test_a_number_for_each_seed(write):
    data = {"seeds": [7, 8], "final_return": [1.5, 2.5]}
    frame = rl.read(write("a.json", json.dumps(data)))
    assert frame[["seed", "value"]].to_numpy().tolist() == [["7", 1.5], ["8", 2.5]]


def test_an_estimate_with_its_interval_is_no_curve(write, points):
    data = dict.fromkeys(("acc", "reward", "f1"), (0.5, 0.25, 0.75))
    found = points(rl.read(write("a.json", json.dumps(data))))
    assert (found["reward"], found["reward_low"]) == ([(0, 0.5)], [(0, 0.25)])


def test_a_final_score_does_not_tell_seeds_apart(write):
    for seed in range(4):
        write(f"runs/seed{seed}.json", json.dumps(run(seed) | {"best": seed % 2}))
    assert list(rl.read("runs").columns[4:]) == ["seed"]


def test_a_rerun_is_kept_in_each_part_of_a_run(write):
    twice = {"steps": STEPS * 2, "values": curve(0) + curve(1)}
    path = write("metrics.json", json.dumps({"loss": twice, "kl": twice}))
    with pytest.warns(rl.DataWarning, match="started over"):
        frame = rl.read(path)
    assert frame.groupby(["run", "metric"], observed=True).size().tolist() == [4] * 4
