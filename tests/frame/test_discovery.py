"""The seeds, tasks and variants that runs' names give, with no files involved."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlgg as rl
from rlgg.frame.experiment.discovery import Evidence, describe_runs
from rlgg.frame.runs import Points, Run


def labels_of(names, configs=None):
    """The labels that each name is given. Each run has points of its own."""
    steps = np.arange(3)
    runs = [
        Run({"reward": Points(steps, steps + float(i), steps)}, name=name)
        for i, name in enumerate(names)
    ]
    for run, config in zip(runs, configs or (), strict=False):
        run.config = config
    describe_runs([Evidence(run, run.name, bool(run.config)) for run in runs])
    return pd.DataFrame([run.labels for run in runs], index=names)


@pytest.mark.parametrize(
    ("name", "seeds"),
    [
        ("{a}/rep-{s}", (1, 2, 3)),
        ("trial{s}_{a}", (5, 7)),
        ("{a}Seed{s}", (64, 128)),
        ("{a}_s{s}", (0, 10, 20)),
        ("{a}_s{s}/run-2031-01-02-10-00-00-90727{s}", (1, 2)),
        ("{a}_{s}seed", (0, 1)),
        ("{a}_s{s}_job48213{s}", (1, 2)),
        ("{a}_s8/{s}", (1, 11, 21)),
        ("{a}/8/{s}", (0, 1)),
        ("{a}-{s}", (17, 59, 83)),
        ("{a}_{s}_1", (42, 43, 44)),
        ("{a}/run_{s}", (1, 2, 3)),
        ("{a}/time={s}", (0, 1, 2)),
        ("{a}_seed{s}/PPO_{s}", (1, 2)),
        ("Hopper-v4__{a}__{s}__170000001{s}", (3, 5)),
        ("2031-01-0{s}/10-00-0{s}/{a}_seed={s}", (1, 2)),
        ("Mar0{s}_10-00-00_{a}_seed_{s}", (1, 2)),
        ("{a}_041{s}_1530_s{s}", (1, 2)),
        ("{a}_seed{s}_3fa85f6{s}", (1, 2)),
        ("{a}_7b985_0000{s}_{s}_seed={s}_2031-01-02_10-00-0{s}", (1, 2)),
        ("{a}_seed={s}_2019-01-02_10-00-00Si{s}L4s", (1, 2)),
    ],
)
def test_seeds_are_found_and_the_variant_is_what_is_left(name, seeds):
    grid = [(a, s) for a in ("drq", "mpo") for s in seeds]
    found = labels_of([name.format(a=a, s=s) for a, s in grid])
    assert found.to_dict("records") == [{"variant": a, "seed": str(s)} for a, s in grid]


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("{a}_{n}", (64, 128, 256)),
        ("{a}_{n}", (3, 5, 7)),
        ("{a}_s{n}", (64, 128)),
        ("{a}_depth_{n}", (1, 2, 3)),
        ("{a}_{n}_agents", (1, 2, 3)),
        ("{a}_exp_{n}_1", (1, 2, 3)),
        ("{a}/version_{n}", (0, 1, 2)),
        ("{a}_action_repeat_{n}", (1, 2, 4)),
        ("{a}_lr1e-{n}", (1, 2, 3)),
        ("{a}_rounds={n}", (1, 2, 3)),
        ("{a}_0.{n}", (1, 2, 3)),
        ("{a}_double_1_dueling_{n}", (0, 1)),
        ("{a}_2031-01-02_10-00-00_{n}", ("ppo_rnd", "ppo_icm")),
    ],
)
def test_settings_in_names_are_not_taken_for_seeds(name, numbers):
    found = labels_of([name.format(a=a, n=n) for a in ("drq", "mpo") for n in numbers])
    assert "seed" not in found and "repeat" not in found
    assert not found.duplicated().any()


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("ppo_s1 ppo_s2 ppo_rnd_s1", {"variant": "ppo ppo ppo_rnd"}),
        ("x_lr_0.1_s1 x_lr_0.1_s2 x_lr_1_s1", {"variant": "lr_0.1 lr_0.1 lr_1"}),
        ("n_64_32/seed1 n_32_64/seed1", {"variant": "n_64_32 n_32_64"}),
        ("bonus_-1_seed0 bonus_1_seed0", {"variant": "-1 1"}),
        ("dqn dqn_seed1 dqn_seed2", {"variant": "dqn_unseeded dqn dqn"}),
        ("a_walker_walk a_MyEnv-v2 a_own", {"task": "walker_walk MyEnv-v2 own"}),
        (
            "pong pong-fast taxi taxi-far ant ant-big",
            {"task": "pong pong-fast taxi taxi-far ant ant-big"},
        ),
        ("pong pong-rnd taxi taxi-rnd", {"variant": "default rnd default rnd"}),
        ("a_seed0_1 a_seed0_2 a_seed1_1 a_seed1_2 b_seed0_1", {"variant": "a a a a b"}),
        ("x/a_1 x/b_1 x/c_1 x/c_2 x/d_1 x/d_2", {"variant": "a_1 b_1 c_1 c_2 d_1 d_2"}),
        ("Ant-v4_1 Ant-v4_2 Pong-v5_1 Pong-v5_2", {"seed": "1 2 1 2"}),
        ("ppo_Hopper-v4 sac_Pong-v5", {"variant": "ppo sac"}),
        ("lr=0.1,k=a/seed1 lr=0.2,k=a/seed1", {"lr": "0.1 0.2"}),
        ("a/x a/y b/x b/y c/x c/y", {"condition": "x y x y x y"}),
    ],
)
def test_labels_hold_what_differs(names, expected):
    found = labels_of(names.split())
    assert {name: " ".join(found[name]) for name in expected} == expected


def test_runs_told_apart_by_their_time_alone_are_repeats_only_in_even_groups():
    names = [f"{a}_2031-01-0{day}" for a in ("ppo", "sac") for day in (1, 2)]
    assert labels_of(names)["repeat"].tolist() == ["1", "2", "1", "2"]
    assert "repeat" not in labels_of(names[:3])
    assert "repeat" not in labels_of(names[:2])
    sizes = {"ppo": 4, "sac": 4, "td3": 5, "trpo": 4, "a2c": 4, "dqn": 9}
    names = [f"{a}_2031-01-0{day + 1}" for a, n in sizes.items() for day in range(n)]
    counts = labels_of(names).groupby("variant")["repeat"].count()
    assert counts.to_dict() == sizes | {"dqn": 0}


@pytest.mark.parametrize(
    "names",
    [
        "1 2 3 4",
        "version_0 version_1 version_2 version_3",
        "brisk-river-1 calm-sky-2 dry-oak-3 odd-moon-4",
        "ppo-x7f3kq2a ppo-qwhzkxty ppo-9bb1z0pl ppo-m3n4o5p6",
    ],
)
def test_counters_and_made_up_names_say_nothing_beside_configs(names):
    configs = [{"lr": lr, "seed": seed} for lr in (0.1, 0.2) for seed in (7, 8)]
    found = labels_of(names.split(), configs)
    assert found.to_dict("list") == {
        "lr": ["0.1", "0.1", "0.2", "0.2"],
        "seed": ["7", "8", "7", "8"],
    }


@pytest.mark.parametrize("folders", ["old new", "3 5", "exp1 exp2", "a-b-1 c-d-1"])
def test_one_config_under_two_names_stays_apart(folders):
    grid = [(folder, seed) for folder in folders.split() for seed in (0, 1)]
    found = labels_of([f"{f}/seed{s}" for f, s in grid], [{"seed": s} for _, s in grid])
    assert found.groupby("variant").size().tolist() == [2, 2]


def test_a_name_that_only_spells_its_config_adds_nothing():
    configs = [{"td_lambda": value, "seed": i} for i, value in enumerate([0.4, 0.4, 1])]
    assert list(labels_of(["lambda_0.4", "2", "3"], configs)) == ["td_lambda", "seed"]


def configured(key, values):
    """The labels of four numbered runs that differ in one key and the seed."""
    configs = [{key: value, "seed": i} for i, value in enumerate(values)]
    return labels_of(list("1234"), configs)


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("hub/api_key", "MADEUP{}"),
        ("db", "postgres://me:MADEUP{}@localhost/runs"),
        ("credentials/main", "MADEUP{}"),
        ("k", "Zx81Kq7pL0aBv3nMadeUp9{}"),
        ("output_dir", "out{}"),
        ("store", "/scratch/me/{}"),
        ("hostname", "node{}"),
        ("machine", "node{}"),
        ("master_port", "2950{}"),
        ("wandb/id", "x{}"),
        ("job_id", "4821{}"),
        ("launched", "2031-01-02 10:00:0{}"),
        ("revision", "3fa85f64b{}"),
        ("eval_interval", "{}000"),
        ("notes", "try {}"),
        ("best_reward", "0.123456{}"),
    ],
)
def test_bookkeeping_is_no_column_and_splits_nothing(key, text):
    assert list(configured(key, map(text.format, range(4)))) == ["seed"]


@pytest.mark.parametrize(
    ("key", "values", "column"),
    [
        ("agent/lr", ["1e-4", 0.001], "lr"),
        ("env/name", ["a", "b"], "env"),
        ("log_std_init", [-1, 0], "log_std_init"),
        ("seed_steps", [1000, 5000], "seed_steps"),
        ("rewards/track_velocity", [1, 2], "track_velocity"),
        (
            "model_name_or_path",
            ["Qwen/Qwen3-8B", "Qwen/Qwen3-4B"],
            "model_name_or_path",
        ),
        ("hidden", [[64, 64], [256]], "hidden"),
        ("step", [1, 2], "config.step"),
        ("stage", ["sft", "dpo"], "config.stage"),
        ("repeat", [2, 4], "config.repeat"),
        ("lora/rank", [8, 16], "lora.rank"),
        # These are no columns, but the runs are not alike.
        ("train_files", ["/data/a/train.parquet", "/data/b/train.parquet"], "variant"),
        ("prompt", ["Think it over step by step.", "Just say what it is."], "variant"),
        ("exp_name", ["before", "after"], "variant"),
    ],
)
def test_a_setting_splits_its_runs(key, values, column):
    found = configured(key, values * 2)
    assert {*found} == {column, "seed"}
    assert pd.factorize(found[column])[0].tolist() == [0, 1, 0, 1]
    assert "/data" not in found.to_csv() and "Think" not in found.to_csv()


def test_a_key_that_follows_from_another_adds_no_column():
    configs = [
        {"algo": algo, "buffer": len(algo), "lr": lr, "seed": 0}
        for algo in ("ppo", "redq")
        for lr in ("1e-4", 0.0001, 0.001)
    ]
    found = labels_of(list("123456"), configs)
    assert list(found) == ["algo", "lr"]
    assert found["lr"].tolist() == ["0.0001", "0.0001", "0.001"] * 2


WORDS = st.sampled_from(
    ["ppo", "sac", "td3", "ppo_rnd", "lr0.1", "lr1e-3", "big", "h64"]
)
LAYOUTS = ["{v}/{t}/seed_{s}", "{t}_{v}_s{s}", "seed{s}/{v}-{t}", "{d}_{v}_{t}/{s}"]


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(
    variants=st.lists(WORDS, min_size=2, max_size=4, unique=True),
    tasks=st.sampled_from([["Maze-v0"], ["Hopper-v4", "cheetah_run"]]),
    layout=st.sampled_from(LAYOUTS),
    data=st.data(),
)
def test_the_groups_of_any_grid_are_found_in_any_order(variants, tasks, layout, data):
    grid = [(v, t, s) for v in variants for t in tasks for s in range(3)]
    grid = data.draw(st.permutations(grid))
    names = [layout.format(v=v, t=t, s=s, d=f"2031-01-1{s}") for v, t, s in grid]
    found = labels_of(names).drop(columns="seed").to_numpy().tolist()
    pairs = {(v, t, *labels) for (v, t, _), labels in zip(grid, found, strict=True)}
    assert len(pairs) == len({*map(tuple, found)}) == len(variants) * len(tasks)


def test_names_take_a_pattern():
    runs = {f"x_{lr}_k{k}": [k, 2] for lr in ("1e-4", "1e-5") for k in (1, 2)}
    table = rl.list_runs(rl.tidy(runs, metric="y", names="x_{lr}_k{seed}"))
    assert (
        table["group"].tolist() == table["lr"].tolist() == ["1e-4"] * 2 + ["1e-5"] * 2
    )
    with pytest.warns(rl.DataWarning, match="does not fit 'other'"):
        more = rl.tidy(runs | {"other": [0, 1]}, metric="y", names="x_{lr}_k{seed}")
    assert rl.list_runs(more)["group"].nunique() == 3
    with pytest.raises(rl.InputError, match="No run's name fits"):
        rl.tidy(runs, names="y_{lr}")
    with pytest.raises(rl.InputError, match="needs a field"):
        rl.tidy(runs, names="x_*")


@pytest.mark.parametrize("column", ["run", "run_name", "experiment", "model"])
def test_a_tables_column_of_names_is_taken_apart(column):
    table = pd.DataFrame(
        {column: f"{algo}_seed{seed}", "step": step, "reward": seed + step}
        for algo in ("ppo", "sac")
        for seed in (1, 2)
        for step in (0, 1)
    )
    assert rl.list_runs(table)["group"].tolist() == ["ppo", "ppo", "sac", "sac"]
