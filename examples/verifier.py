"""A run whose verifier passed everything, beside the fixed one (simulated)."""

from pathlib import Path

from plotnine import labs

import rlgg as rl

runs = rl.read(Path(__file__).parent / "data/verifier/{run}/history.csv")
labels = {"bugged": "Bugged verifier", "fixed": "Fixed verifier"}
limits = {"bugged": (0, 1.05), "fixed": (0.75, 0.86)}
figure = (
    rl.learning_curve(
        runs, "test/env/all/correct", facet="run", labels=labels, limits=limits
    )
    + rl.geom_reference(1, "100% (verifier never ran)", where={"run": "bugged"})
    + rl.geom_reference(0.848, "Published score (0.848)", where={"run": "fixed"})
    + rl.scale_role({"bugged": "bugged", "fixed": "ours"})
    + labs(y="Test accuracy")
)
rl.save(figure, "out/verifier.png")
