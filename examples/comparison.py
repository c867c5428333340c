"""Two systems compared, with the step at which each reaches a score (simulated)."""

from pathlib import Path

from plotnine import labs

import rlgg as rl

logs = Path(__file__).parent / "data/comparison"
base, ours = "Baseline (LoRA)", "Ours (full FT)"
runs = rl.read({base: logs / "baseline/history.csv", ours: logs / "ours/history.csv"})
splits = {"env/all/format": "train", "test/env/all/format": "test"}

accuracy = rl.learning_curve(runs, "test/env/all/correct", limits=(0, 0.7))
accuracy += [rl.geom_threshold(0.40, "0.40"), labs(title="Test accuracy", y="Pass@1")]
formatting = rl.learning_curve(runs, splits, where={"run": ours}, limits=(0, 1))
formatting += rl.geom_threshold(0.80, "0.80", where={"metric": "test"})
formatting += labs(title="Format accuracy (ours)", y="Well-formed answers")
entropy = rl.learning_curve(runs, "optim/entropy", limits=(0, None))
entropy += labs(title="Policy entropy", y="Entropy (nats)")

roles = {base: "baseline", ours: "ours", "test": "ours", "train": ("ours", "faint")}
figure = rl.compose([accuracy, formatting, entropy], legend="panel")
figure &= rl.scale_role(roles)
rl.save(figure, "out/comparison.png")
