import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlgg as rl


def curve(values, steps=(0, 10, 20, 60)):
    return rl.tidy(list(values), metric="reward", step=list(steps))


def score(data, **options):
    return rl.final_scores(data, "reward", **options)["value"].item()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 4),
        ({"last": 3}, 14 / 3),
        ({"at": 10}, 2),
        ({"at": 30}, 7),
        ({"at": 30, "last": 2}, 5),
        ({"summary": "best"}, 8),
        ({"summary": "best", "at": 15}, 2),
        ({"summary": "best", "better": "lower"}, 1),
        ({"summary": "auc"}, (15 + 50 + 240) / 60),
        ({"summary": "auc", "at": 30}, (15 + 50 + 75) / 30),
        ({"summary": "auc", "at": 0}, 1),
    ],
)
def test_summaries(options, expected):
    assert score(curve([1, 2, 8, 4]), **options) == pytest.approx(expected)


def test_points_at_one_step_count_once():
    assert score(curve([0, 1, 2, 6], steps=[0, 1, 2, 2]), last=2) == 2.5


def test_one_row_a_run_with_its_identifiers():
    runs = rl.datasets.benchmark()
    references = dict.fromkeys(runs["env"].unique(), (0.1, 2.1))
    scores = rl.final_scores(
        runs.sample(frac=1, random_state=0),
        "score",
        last=3,
        task="env",
        normalize=references,
        where={"algo": "SAC"},
    )
    assert list(scores) == ["run", "algo", "env", "seed", "value"]
    late = runs.query("algo == 'SAC' and step >= 800_000")
    expected = (late.groupby("run", observed=True)["value"].mean() - 0.1) / 2
    assert scores.set_index("run")["value"].to_dict() == pytest.approx(dict(expected))


def test_tasks_may_be_a_field_of_the_key():
    runs = {"a": {"reward_hop": [1, 2], "reward_run": [3, 4]}}
    scores = rl.final_scores(runs, "reward_{env}")
    assert scores.to_numpy().tolist() == [["a", "hop", 2], ["a", "run", 4]]
    both = rl.final_scores(runs, "reward_*")
    assert both["metric"].tolist() == ["reward_hop", "reward_run"]


@pytest.mark.parametrize(
    ("values", "options", "expected", "message"),
    [
        ([1, 2, 3, np.nan], {}, np.nan, "end on a value that is not finite"),
        ([1, 2, 3, np.inf], {"summary": "best"}, 3, "left out"),
        ([1, 2, np.nan, 4], {"last": 2}, 3, "left out"),
        ([1, 2, 3, 4], {"at": 1_000_000}, np.nan, "do not cover step 1,000,000"),
        ([1, 2, 3, 4], {"last": 9}, 2.5, "fewer than 9 points"),
    ],
)
def test_doubtful_runs_are_named(values, options, expected, message):
    with pytest.warns(rl.DataWarning, match=f"{message}.*'run'") as caught:
        assert score(curve(values), **options) == pytest.approx(expected, nan_ok=True)
    assert len(caught) == 1


def test_a_run_without_the_metric_is_named():
    runs = {"a": {"reward": [1]}, "b": {"loss": [1]}}
    with pytest.warns(rl.DataWarning, match="lack the metric.*'b'"):
        assert score(runs) == 1
    assert score(runs, where={"run": "a"}) == 1


def test_a_seed_that_stopped_early_is_named_but_a_shorter_task_is_not():
    table = pd.DataFrame(
        {
            "env": list("aabb"),
            "seed": [0, 1, 0, 1],
            "step": [100, 99, 10, 5],
            "reward": 1,
        }
    )
    with pytest.warns(rl.DataWarning, match=r"they stopped: '[^']*b[^']*1'\. "):
        rl.final_scores(table, "reward")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"summary": "max"}, "summary='max'"),
        ({"last": 0}, "last=0"),
        ({"last": 2, "summary": "auc"}, "last= has no meaning"),
        ({"at": "end"}, "at='end'"),
        ({"normalize": {"a": (0, 1)}}, "needs task="),
        ({"task": "env"}, "task= names 'env', which is no col"),
        ({"task": "run", "normalize": {"runs": (0, 1)}}, "'run'. Did you mean 'runs'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(rl.InputError, match=message):
        score(curve([1, 2, 3, 4]), **options)


def test_real_results_from_a_folder(real_logs):
    folder = real_logs / "benchmark/tdmpc2-dmc/results"
    runs = rl.read(f"{folder}/{{algo}}/{{env}}.csv")
    scores = rl.final_scores(runs, "reward", at=3_000_000)
    logged = pd.read_csv(folder / "sac/hopper-hop.csv").query("step == 3_000_000")
    assert len(scores) == 36
    own = scores.query("algo == 'sac' and env == 'hopper-hop'")
    assert own["value"].tolist() == logged.sort_values("seed")["reward"].tolist()


def test_scores_are_not_normalised_twice_and_join_published_ones():
    runs, names = rl.datasets.benchmark(), {"by": "algo", "task": "env", "reps": 100}
    references = dict.fromkeys(runs["env"].unique(), (0, 2))
    scores = rl.final_scores(runs, "score", task="env", normalize=references)
    with pytest.raises(rl.InputError, match="already"):
        rl.aggregate_scores(scores, normalize=references, **names)
    published = scores.query("algo == 'PPO'")[["env", "value"]].assign(algo="Theirs")
    found = rl.aggregate_scores(pd.concat([scores, published]), **names)
    estimates = found.groupby("algo", observed=True)["estimate"].apply(list)
    assert estimates["Theirs"] == estimates["PPO"]


@given(
    values=st.lists(st.integers(0, 9), min_size=4, max_size=4),
    threshold=st.integers(0, 10),
    sign=st.sampled_from([1, -1]),
    at=st.sampled_from([None, 15]),
)
def test_first_reach_is_the_first_step_at_the_threshold(values, threshold, sign, at):
    steps = [
        step
        for step, value in zip((0, 10, 20, 60), values, strict=True)
        if sign * value >= sign * threshold and step <= (at or 60)
    ]
    options = {"better": "higher" if sign > 0 else "lower", "at": at}
    found = score(curve(values), summary="first_reach", threshold=threshold, **options)
    assert found == min(steps, default=np.inf)


def test_a_run_that_stops_early_keeps_a_step_that_it_reached():
    options = {"summary": "first_reach", "at": 100}
    assert score(curve([1, 2, 8, np.nan]), threshold=5, **options) == 20
    with pytest.warns(rl.DataWarning, match="do not cover step 100"):
        assert np.isnan(score(curve([1, 2, 8, 4]), threshold=9, **options))


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": {"hop": 2, "run": 30}},
        {"threshold": 0.5, "normalize": {"hop": (0, 4), "run": (0, 60)}},
    ],
)
def test_each_task_has_its_own_threshold(options):
    runs = rl.tidy({"r_hop": [1, 2, 3], "r_run": [10, 20, 30]})
    found = rl.final_scores(
        runs, "r_{env}", summary="first_reach", task="env", **options
    )
    assert found["value"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("options", "step"),
    [
        ({}, 60),
        ({"last": 2}, 60),
        ({"at": 30}, 30),
        ({"summary": "best"}, 10),
        ({"summary": "best", "better": "lower"}, 0),
        ({"summary": "first_reach", "threshold": 3}, 10),
    ],
)
def test_at_step_gives_the_step_that_was_picked(options, step):
    found = rl.final_scores(curve([1, 8, 8, 4]), "reward", at_step=True, **options)
    assert found["step"].tolist() == [step]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"summary": "first_reach"}, "needs threshold="),
        ({"threshold": 1}, "Give summary='first_reach'"),
        ({"summary": "first_reach", "threshold": "high"}, "must be a number"),
        ({"summary": "first_reach", "threshold": {"a": 1}}, "needs task="),
        (
            {"summary": "first_reach", "threshold": {"a": 1}, "task": "run"},
            "no number for the task",
        ),
        ({"summary": "auc", "at_step": True}, "picks no step"),
    ],
)
def test_bad_thresholds(options, message):
    with pytest.raises(rl.InputError, match=message):
        score(curve([1, 2, 8, 4]), **options)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_a_normalised_cost_reaches_its_threshold_by_falling(better):
    log = {"env": ["hop"] * 4, "step": [0, 1, 2, 3], "cost": [10, 8, 2, 0]}
    options = {"summary": "first_reach", "task": "env", "normalize": {"hop": (10, 0)}}
    scores = rl.final_scores(log, "cost", threshold=0.7, better=better, **options)
    assert scores["value"].tolist() == [2]


def test_select_reads_each_task_where_another_metric_is_best():
    run = {"val/loss": [3, 1, 2], "test/hop": [4, 5, 6], "test/run": [9, 7, 8]}
    found = rl.final_scores(run, "test/{env}", summary="best", select="val/loss")
    assert found["value"].tolist() == [5, 7]
    with pytest.raises(rl.InputError, match="Give summary='best'"):
        rl.final_scores(run, "test/hop", select="val/loss")


def test_each_metric_is_best_its_own_way():
    run = {"loss": [3, 1, 2], "reward": [4, 6, 5]}
    found = rl.final_scores(run, {"loss": "Fit", "reward": "Gain"}, summary="best")
    assert found.iloc[:, 1:].to_numpy().tolist() == [
        ["Fit", 1, "lower"],
        ["Gain", 6, "higher"],
    ]


def test_where_most_runs_crashed_the_others_are_named():
    table = pd.DataFrame({"algo": list("abcde"), "step": [1000] + [20] * 4})
    with pytest.warns(rl.DataWarning, match="twice as long.*: 'a'"):
        rl.final_scores(rl.tidy(table.assign(reward=1), step="step"), "reward")


def test_phases_that_follow_on_give_one_score():
    log = {"step": range(6), "phase": ["offline"] * 3 + ["online"] * 3}
    assert score(pd.DataFrame(log).assign(reward=range(6))) == 5


def test_a_group_stands_for_its_subtasks():
    runs = rl.tidy({"quiz/acc": [0.3], "quiz_a/acc": [1.0], "arc/acc": [0.5]})
    runs.attrs["groups"] = {"quiz_a/acc": "quiz/acc"}
    with pytest.warns(rl.DataWarning, match="count in their group.*'quiz_a'"):
        assert rl.final_scores(runs, "{task}/acc")["task"].tolist() == ["arc", "quiz"]


def test_a_logs_problems_are_averaged():
    log = {"run": "a", "metric": "reward", "step": 0, "value": [0, 1, 5]}
    assert score(pd.DataFrame(log | {"doc_id": pd.Categorical(list("xyz"))})) == 2
