"""Write the pages that repeat the code: the gallery and the reference."""

from __future__ import annotations

import ast
import inspect
import re
from pathlib import Path
from typing import Any

import rlgg as rl
from rlgg.testing import figure_test

DOCS = Path(__file__).parent
GALLERY = {
    "seeds": "Methods, tasks and seeds",
    "comparison": "Two systems compared",
    "divergence": "Divergence",
    "stability": "Stability",
    "long_runs": "Long runs",
    "pass_at_k": "Pass@k",
    "verifier": "A bugged verifier and its fix",
    "sweep": "A checkpoint sweep",
    "short_run": "A very short run",
    "health": "A run's health",
    "episodes": "Plain lists, in the dark theme",
    "models": "Models with missing keys",
}
REFERENCE = {
    "Data": "read tidy datasets InputError DataWarning",
    "Charts": "learning_curve component_split checkpoint_sweep divergence_shading "
    "dashboard score_intervals performance_profile improvement_plot",
    "Layers": "geom_curve geom_component geom_divergence geom_threshold geom_reference "
    "geom_event geom_span geom_stability geom_peak geom_value geom_end_label "
    "geom_restart ema rolling gaussian",
    "Looks": "scale_role theme_rl theme_paper compose",
    "Numbers": "find_divergence diagnose summarize_rollouts final_scores "
    "aggregate_scores probability_of_improvement pass_at_k",
    "Output": "save plot_data describe lint report score_table",
}
NOTICE = "<!-- Written by `make docs`. Edit the source, not this page. -->"


def gallery() -> str:
    parts = [
        NOTICE,
        "# Gallery",
        "Each script runs as `python examples/NAME.py` and writes to `out/`. All the "
        "data is [simulated](../examples/data/README.md). The pictures are the "
        "baselines of the scripts' image tests.",
    ]
    for name, title in GALLERY.items():
        code = (DOCS.parent / "examples" / f"{name}.py").read_text(encoding="utf-8")
        about = ast.get_docstring(ast.parse(code))
        picture = f"../baseline_images/tests/test_gallery/test_gallery-{name}.png"
        parts += [f"## {title}", f"![{about}]({picture})"]
        parts += [f"[`examples/{name}.py`](../examples/{name}.py)", f"```py\n{code}```"]
    return "\n\n".join(parts) + "\n"


def reference() -> str:
    parts = [
        NOTICE,
        "# Reference",
        "These are all of rlgg's public names, with `import rlgg as rl`. Anything that "
        "has to be imported from a submodule, other than `rlgg.testing.figure_test`, "
        "is private and may change. The command has [its own page](cli.md).",
    ]
    for section, names in REFERENCE.items():
        parts.append(f"## {section}")
        for name in names.split():
            parts += entry(f"rl.{name}", getattr(rl, name))
    parts += ["## Testing", *entry("rlgg.testing.figure_test", figure_test)]
    return "\n\n".join(parts) + "\n"


def entry(name: str, thing: Any) -> list[str]:
    parts = [f"### `{name}`"]
    if inspect.isfunction(thing) or "__init__" in vars(thing):
        parts.append(f"```text\n{name}{plain_signature(thing)}\n```")
    summary, *sections = re.split(r"\n(\w+)\n-{3,}\n", inspect.getdoc(thing) or "")
    parts.append(summary.strip())
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        if heading == "Examples":
            parts.append(f"```pycon\n{body.strip()}\n```")
            continue
        lead = "Returns " if heading == "Returns" else ""
        items = re.findall(r"^(\S.*)((?:\n +.*)*)", body, re.MULTILINE)
        lines = (f"- {lead}`{term}`: {' '.join(text.split())}" for term, text in items)
        parts.append("\n".join(lines))
    for member in getattr(thing, "__all__", ()):
        parts += entry(f"{name}.{member}", getattr(thing, member))
    return parts


def plain_signature(thing: Any) -> str:
    empty = inspect.Parameter.empty
    parameters = inspect.signature(thing).parameters.values()
    return str(inspect.Signature([p.replace(annotation=empty) for p in parameters]))


PAGES = {"gallery.md": gallery, "reference.md": reference}

if __name__ == "__main__":
    for file_name, write in PAGES.items():
        (DOCS / file_name).write_text(write(), encoding="utf-8")
