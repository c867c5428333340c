"""Two runs of one configuration, shaded where they part (simulated)."""

from pathlib import Path

from plotnine import labs

import rlgg as rl

runs = rl.read(Path(__file__).parent / "data/divergence/{run}/history.csv")
panels = {
    "test/env/all/correct": "Test accuracy",
    "env/all/correct": "Training accuracy",
}
figure = (
    rl.divergence_shading(
        runs, panels, smooth=0.7, labels={"run-a": "Run A", "run-b": "Run B"}
    )
    + labs(title="Two runs of one configuration", y="Accuracy")
    + rl.theme_rl(legend="panel")
)
rl.save(figure, "out/divergence.png")
