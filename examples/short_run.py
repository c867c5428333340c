"""A run of three steps, with its values written out (simulated)."""

from pathlib import Path

from plotnine import labs

import rlgg as rl

log = Path(__file__).parent / "data/short_run/metrics.csv"
metrics = {"reward/avg_raw_reward": "Mean reward", "reward/avg_pass_at_8": "pass@8"}
figure = (
    rl.learning_curve(log, metrics, linetype="metric", points=True, limits=(0, 0.7))
    + rl.geom_value(where={"metric": "Mean reward"})
    + labs(title="A smoke test of three steps", y="Score")
    + labs(caption="Three steps show that the loop runs, not that it learns.")
)
rl.save(figure, "out/short_run.png", "out/short_run.svg", data=True)
