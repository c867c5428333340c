import io

import numpy as np
import pytest

import rlgg as rl


def monitor(start, *rows):
    return (
        f'#{{"t_start": {start}, "env_id": "CartPole-v1"}}\nr,l,t\n'
        + "\n".join(rows)
        + "\n"
    )


def archive(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def test_parallel_environments_are_one_run_in_order_of_time(write, points):
    write("run/0.monitor.csv", monitor(100, "1,10,5"))
    write("run/1.monitor.csv", monitor(102, "2,20,1"))
    write("run/2.monitor.csv", monitor(102))
    frame = rl.read("run", config="env_id")
    assert points(frame)["r"] == [(20, 2), (30, 1)]
    assert frame.iloc[0][["run", "wall_time", "env_id"]].tolist() == [
        "run",
        103,
        "CartPole-v1",
    ]


def test_a_monitor_file_that_was_appended_to(write, points):
    path = write("monitor.csv", monitor(100, "1,10,5", "2,10,9", "3,10,1"))
    assert points(rl.read(path))["r"] == [(10, 1), (20, 2), (30, 3)]


def test_an_evaluation_is_the_mean_of_its_episodes(write, points):
    content = archive(
        timesteps=[10, 20],
        results=[[[1], [3]], [[5], [9]]],
        successes=[[True, False]] * 2,
    )
    assert points(rl.read(write("evaluations.npz", content))) == {
        "eval/mean_reward": [(10, 2), (20, 7)],
        "eval/success_rate": [(10, 0.5), (20, 0.5)],
    }


def test_pickled_arrays_are_not_loaded(write):
    content = archive(timesteps=[1], results=[[1]], extra=np.array([{}], dtype=object))
    with pytest.warns(rl.DataWarning, match="never loaded"):
        assert len(rl.read(write("evaluations.npz", content))) == 1


def test_all_of_a_runs_files_count_each_point_once(write, events, points):
    write(
        "run/PPO_1/events.out.tfevents.1",
        events(("eval/mean_reward", 10, 2), ("a/y", 10, 0.125)),
    )
    write(
        "run/progress.csv",
        "time/total_timesteps,eval/mean_reward,a/y\n10,2,0.125\n20,,0.5\n",
    )
    write("run/evaluations.npz", archive(timesteps=[10], results=[[1, 3]]))
    write("run/0.monitor.csv", monitor(100, "1,10,5"))
    rule = "-" * 30 + "\n"
    write("run/slurm-1.out", f"{rule}| a/y | 0.125 |\n| total_timesteps | 10 |\n{rule}")
    frame = rl.read("run")
    assert set(frame["run"]) == {"run"}
    assert points(frame) == {
        "a/y": [(10, 0.125), (20, 0.5)],
        "eval/mean_reward": [(10, 2)],
        "l": [(10, 10)],
        "r": [(10, 1)],
    }


def test_an_evaluation_with_no_step_is_set_aside(write, points):
    content = archive(timesteps=[1, np.nan, 3], results=[[1], [2], [3]])
    with pytest.warns(rl.DataWarning, match="1 set aside"):
        frame = rl.read(write("evaluations.npz", content))
    assert points(frame) == {"eval/mean_reward": [(1, 1), (3, 3)]}


def test_parallel_monitors_keep_an_extra_column_with_its_episode(write, points):
    for env in 0, 1:
        rows = "".join(f"{t},10,{t},{t}\n" for t in range(1 + env, 7, 2))
        write(f"run/{env}.monitor.csv", '#{"t_start": 0}\nr,l,t,goals\n' + rows)
    found = points(rl.read("run"))
    assert found["goals"] == found["r"] == [(10 * t, t) for t in range(1, 7)]


def test_monitors_that_pandas_saved_with_their_index(write, points):
    write("run/0.monitor.csv", ",r,l,t\n0,1,10,5\n")
    write("run/1.monitor.csv", ",r,l,t\n0,2,20,1\n")
    assert points(rl.read("run"))["r"] == [(20, 2), (30, 1)]


def test_a_monitor_with_no_times_is_not_dropped_in_silence(write, points):
    write("run/0.monitor.csv", monitor(100, "1,10,5"))
    write("run/1.monitor.csv", monitor(100, "2,20,", "3,30,"))
    with pytest.warns(UserWarning, match="no length or time were skipped: 2"):
        assert points(rl.read("run"))["r"] == [(10, 1)]
