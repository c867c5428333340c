"""Five models' rewards and statistics, with gaps, in the dark theme (simulated)."""

import json
from pathlib import Path

from plotnine import labs

import rlgg as rl

folder = Path(__file__).parent / "data/models"
rewards = rl.tidy(json.loads((folder / "rewards.json").read_text()), metric="reward")
statistics = rl.tidy(json.loads((folder / "statistics.json").read_text()))

panels = [
    rl.learning_curve(rewards, "reward", smooth="auto") + labs(title="Reward"),
    rl.learning_curve(statistics, "kl") + labs(title="KL divergence"),
    rl.learning_curve(statistics, "entropy") + labs(title="Entropy"),
    rl.learning_curve(statistics, "veto_rate", limits=(0, 1)) + labs(title="Veto rate"),
]
figure = rl.compose(panels, title="Five models") & labs(x="Episode", y="")
figure &= rl.theme_rl("neon")
rl.save(figure, "out/models.png")
