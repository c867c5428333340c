"""Eleven jobs' checkpoints on two datasets, against the base model (simulated)."""

import json
from pathlib import Path

from plotnine import labs

import rlgg as rl

folder = Path(__file__).parent / "data/sweep"
labels = json.loads((folder / "labels.json").read_text())
labels |= {"code-repair": "Code repair", "terminal-tasks": "Terminal tasks"}
figure = rl.checkpoint_sweep(
    folder / "validation.csv",
    {"val_avg_score": "Validation score"},
    color="source_job",
    facet="dataset",
    baseline="base-model",
    labels=labels | {"base-model": "Base model"},
)
figure += rl.scale_role({"Historical R6": "historical"})
figure += labs(
    title="Validation score at each checkpoint",
    subtitle="Every job starts from the same 8B instruct model and is scored on the "
    "held-out split of its own dataset, at every checkpoint that was saved.",
)
rl.save(figure, "out/sweep.png", "out/sweep.svg")
