"""How far an evaluation moves once it has settled (simulated)."""

from pathlib import Path

from plotnine import labs

import rlgg as rl

run = rl.read(Path(__file__).parent / "data/stability/history.csv")
figure = (
    rl.learning_curve(run, "inference.eval/math_full/pass_at_one", points=True)
    + rl.geom_stability(start=10)
    + labs(title="The evaluation is stable from step 10", y="Pass@1")
)
rl.save(figure, "out/stability.png")
