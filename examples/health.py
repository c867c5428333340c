"""A run's health, from a torchtitan dump folder (simulated)."""

import json
from pathlib import Path

import rlgg as rl

run = Path(__file__).parent / "data/health"
panels = ["reward", "components", "untrainable", "rollout_shape"]

figure = rl.dashboard(run, panels=panels, title="Health of a tool-use run")
rl.save(figure, "out/health.png")
print(json.dumps(rl.summarize_rollouts(run), indent=2))
