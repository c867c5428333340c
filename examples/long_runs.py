"""Three long runs: one crashed, and two were preempted and resumed (simulated)."""

from pathlib import Path

from plotnine import labs

import rlgg as rl

# This warns of the points that the resumed runs logged a second time.
runs = rl.read(Path(__file__).parent / "data/long_runs/{run}.csv")
labels = {
    "crashed": "Crashed at step 469",
    "preempted-once": "Preempted once",
    "preempted-twice": "Preempted twice",
}
panels = {"eval_pass1": "Evaluation pass@1", "train_acc": "Training accuracy"}
figure = (
    rl.learning_curve(runs, panels, smooth=rl.gaussian(8), labels=labels)
    + rl.geom_event(186, "previous longest run", where={"metric": "eval_pass1"})
    + rl.geom_restart()
    + labs(title="Runs of 500 steps", y="Accuracy")
    + rl.theme_rl(legend="panel")
)
rl.save(figure, "out/long_runs.png")
