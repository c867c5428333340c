"""Three plain lists, with one value an episode, in the dark theme (simulated)."""

import json
from pathlib import Path

from plotnine import labs

import rlgg as rl

lists = json.loads((Path(__file__).parent / "data/episodes/episodes.json").read_text())
panels = {"reward": "Reward", "success_percent": "Success (%)", "score": "Score"}
limits = {"success_percent": (0, 100), "score": (0, 1)}
figure = (
    rl.learning_curve(
        lists, panels, smooth=50, color="metric", facet="metric", limits=limits
    )
    + labs(title="Training progress", x="Episode")
    + rl.theme_rl("neon")
)
rl.save(figure, "out/episodes.png")
