"""One run's pass@16 and pass@1, against a target (simulated)."""

from pathlib import Path

from plotnine import labs

import rlgg as rl

run = rl.read(Path(__file__).parent / "data/pass_at_k/history.csv")
metrics = {
    "inference.eval/math_full/pass_at_sixteen": "pass@16",
    "inference.eval/math_full/pass_at_one": "pass@1",
}
figure = (
    rl.learning_curve(run, metrics, points=True, limits=(0, None))
    + rl.geom_reference(0.175, "Pass@1 target 0.175", side="right")
    + labs(title="Pass@k over training", y="Problems solved")
    + rl.theme_rl(legend="panel")
)
rl.save(figure, "out/pass_at_k.png")
