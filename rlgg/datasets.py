"""Small simulated runs, as tidy frames, for trying rlgg without a log at hand.

Nothing here was measured: the names of algorithms and tasks are only labels.
Every call returns a new frame with the same numbers.

Examples
--------
>>> list(rl.datasets.seeds().columns)
['run', 'metric', 'step', 'value', 'algo', 'env', 'seed']
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

# Unlike Generator, RandomState promises the same stream in every numpy release.
from numpy.random import RandomState

from .analysis.trace import Floats

__all__ = ["benchmark", "diverging", "seeds", "single_run", "sweep"]


def seeds() -> pd.DataFrame:
    """Three algorithms on two tasks, with five seeds each. Simulated.

    It has the identifiers `algo`, `env` and `seed`. `train/reward` and `train/entropy`
    are logged at each of 200 steps, and `eval/reward` at every tenth.

    Examples
    --------
    >>> runs = rl.datasets.seeds()
    >>> list(runs["algo"].cat.categories), runs["run"].nunique()
    (['PPO', 'GRPO', 'DAPO'], 30)
    """
    random, steps = RandomState(1), np.arange(201)
    algos = {"PPO": (0.70, 85), "GRPO": (0.88, 60), "DAPO": (1.0, 48)}
    envs = {"arithmetic": (0.22, 0.62, 0.8), "countdown": (0.05, 0.52, 1.3)}
    parts = []
    for algo, (skill, pace) in algos.items():
        for env, (first, gain, slowness) in envs.items():
            for seed in range(5):
                learnt = _rise(steps, pace * slowness * random.lognormal(0, 0.14))
                level = first + gain * skill * random.normal(1, 0.05) * learnt
                level += _wander(random, len(steps), 0.012)
                entropy = 0.3 + 0.9 * (1 - skill * learnt)
                metrics = {
                    "train/reward": (steps, _sampled(random, level, 128)),
                    "train/entropy": (steps, _jittered(random, entropy, 0.04)),
                    "eval/reward": (
                        steps[::10],
                        _sampled(random, 0.94 * level[::10], 1000),
                    ),
                }
                run = f"{algo}/{env}/seed{seed}"
                parts.append(_run(run, metrics, algo=algo, env=env, seed=str(seed)))
    return _joined(parts)


def single_run() -> pd.DataFrame:
    """One healthy run of 300 steps, with the keys of TRL's GRPO trainer. Simulated.

    `reward` is the sum of three terms, `rewards/{name}/mean`, of which `length_penalty`
    is negative. There are also `reward_std`, `eval_reward`, `frac_reward_zero_std`,
    `kl`, `entropy`, `grad_norm`, `completions/mean_length` and
    `completions/clipped_ratio`.

    Examples
    --------
    >>> run = rl.datasets.single_run()
    >>> [key for key in run["metric"].cat.categories if key.startswith("rewards/")]
    ['rewards/correctness/mean', 'rewards/format/mean', 'rewards/length_penalty/mean']
    """
    random, steps = RandomState(2), np.arange(1, 301)
    learnt = _rise(steps, 120)
    solved = 0.16 + 0.56 * learnt + _wander(random, len(steps), 0.015)
    formatted = 0.35 + 0.6 * _rise(steps, 30)
    length = _jittered(random, 210 + 230 * learnt, 0.05)
    terms = {
        "rewards/correctness/mean": _sampled(random, solved, 128).round(4),
        "rewards/format/mean": (0.3 * _sampled(random, formatted, 128)).round(4),
        "rewards/length_penalty/mean": (-length / 4000).round(4),
    }
    values = {
        "reward": np.sum(list(terms.values()), axis=0),
        "reward_std": _jittered(random, 0.6 * np.sqrt(solved * (1 - solved)), 0.06),
        **terms,
        "frac_reward_zero_std": _sampled(random, 0.1 + 0.25 * learnt**2, 32),
        "kl": _jittered(random, 0.0005 + 0.045 * learnt, 0.12),
        "entropy": _jittered(random, 0.95 - 0.5 * learnt, 0.04),
        "grad_norm": _jittered(random, 0.35 + 0.5 * np.exp(-steps / 40), 0.15),
        "completions/mean_length": length,
        "completions/clipped_ratio": _sampled(random, 0.02 + 0.03 * learnt, 128),
    }
    held_out = _sampled(random, 0.95 * solved, 800) + 0.3 * formatted - length / 4000
    metrics = {key: (steps, value) for key, value in values.items()}
    metrics["eval_reward"] = (steps[24::25], held_out[24::25])
    return _joined([_run("grpo", metrics)])


def sweep() -> pd.DataFrame:
    """The scores of four jobs' checkpoints, and of their base model. Simulated.

    It has the identifier `job` and the metric `score`. The job `base-model` has one
    row, at step 0.

    Examples
    --------
    >>> scores = rl.datasets.sweep()
    >>> list(scores["job"].cat.categories)
    ['base-model', 'lr-1e-6', 'lr-3e-6', 'lr-1e-5', 'lr-3e-5']
    """
    random, steps, base = RandomState(3), np.arange(50, 401, 50), 0.213
    jobs = {  # gain, steps to half of it, loss a step to overfitting
        "lr-1e-6": (0.24, 260, 0.0),
        "lr-3e-6": (0.33, 130, 0.00008),
        "lr-1e-5": (0.34, 65, 0.00032),
        "lr-3e-5": (0.22, 35, 0.00046),
    }
    row = {"score": (np.array([0]), np.array([base]))}
    parts = [_run("base-model", row, job="base-model")]
    for job, (gain, pace, loss) in jobs.items():
        level = base + gain * _rise(steps, pace) - loss * steps
        scores = _sampled(random, level, 4000)
        parts.append(_run(job, {"score": (steps, scores)}, job=job))
    return _joined(parts)


def diverging() -> pd.DataFrame:
    """Two runs of 200 steps that part from about step 70 to step 130. Simulated.

    It has the runs `baseline` and `candidate` and the metric `reward`.

    Examples
    --------
    >>> list(rl.datasets.diverging()["run"].cat.categories)
    ['baseline', 'candidate']
    """
    random, steps = RandomState(4), np.arange(1, 201)
    level = 0.15 + 0.62 * _rise(steps, 45)
    dip = np.interp(steps, [66, 76, 122, 134], [0, 0.18, 0.18, 0])
    return _joined(
        _run(run, {"reward": (steps, _sampled(random, mean, 384))})
        for run, mean in {"baseline": level, "candidate": level - dip}.items()
    )


def benchmark() -> pd.DataFrame:
    """Three algorithms on eight tasks, with five seeds each. Simulated.

    It has the identifiers `algo`, `env` and `seed`. The metric `score` is normalised so
    that 1 is an expert's, and is logged every 100,000 steps up to a million. A few
    seeds fail to learn, as real ones do.

    Examples
    --------
    >>> runs = rl.datasets.benchmark()
    >>> runs["env"].nunique(), runs["run"].nunique()
    (8, 120)
    """
    random, steps = RandomState(5), np.arange(0, 1_000_001, 100_000)
    algos = {"PPO": (0.62, 380_000), "TD3": (0.85, 300_000), "SAC": (1.0, 230_000)}
    envs = {"balance": 1.15, "reach": 1.1, "walk": 1.0, "swim": 0.9}
    envs |= {"hop": 0.8, "push": 0.7, "climb": 0.5, "stack": 0.35}
    parts = []
    for algo, (skill, pace) in algos.items():
        for env, ease in envs.items():
            affinity = random.lognormal(0, 0.14)
            for seed in range(5):
                luck = 0.2 if random.uniform() < 0.07 else random.lognormal(0, 0.12)
                learnt = _rise(steps, pace * random.lognormal(0, 0.2))
                level = 0.02 + skill * ease * affinity * luck * learnt
                metrics = {"score": (steps, _jittered(random, level, 0.05))}
                run = f"{algo}/{env}/seed{seed}"
                parts.append(_run(run, metrics, algo=algo, env=env, seed=str(seed)))
    return _joined(parts)


def _rise(steps: np.ndarray, halfway: float) -> Floats:
    """A slow start, a climb and a plateau, from 0 towards 1."""
    return 1 - 0.5 ** ((steps / halfway) ** 1.5)


def _wander(random: RandomState, n: int, size: float) -> Floats:
    """Noise that lasts for a dozen steps, as a policy's ups and downs do."""
    kernel = 0.9 ** np.arange(40)
    shocks = random.normal(0, size / np.linalg.norm(kernel), n + len(kernel) - 1)
    return np.convolve(shocks, kernel, mode="valid")


def _sampled(random: RandomState, rate: Floats, batch: int) -> Floats:
    """A rate as a batch of that many trials measures it."""
    trials = random.uniform(size=(len(rate), batch))
    return (trials < rate[:, None]).mean(axis=1)


def _jittered(random: RandomState, level: Floats, size: float) -> Floats:
    return level * random.lognormal(0, size, len(level))


def _run(
    run: str, metrics: Mapping[str, tuple[np.ndarray, np.ndarray]], **identifiers: str
) -> pd.DataFrame:
    steps, values = zip(*metrics.values(), strict=True)
    return pd.DataFrame(
        {
            "run": run,
            "metric": np.repeat(list(metrics), [len(part) for part in steps]),
            "step": np.concatenate(steps).astype(np.int64),
            "value": np.concatenate(values).round(4),
            **identifiers,
        }
    )


def _joined(runs: Iterable[pd.DataFrame]) -> pd.DataFrame:
    frame = pd.concat(runs, ignore_index=True)
    for name in frame.columns.difference(["step", "value"]):
        frame[name] = pd.Categorical(frame[name], categories=frame[name].unique())
    return frame
