"""The flags for a figure's titles and theme, and `rlgg themes`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import typer

import rlgg as rl

from ..errors import InputError
from ..output.recipe import Call
from . import flags
from .flags import MOST_INCHES, Texts, inches, number_or_word, ranges, refuse
from .terminal import say

flag = flags.panel("Look")

Place = Literal["shared", "panel", "top", "bottom", "left", "right", "none"]


@dataclass(frozen=True)
class Theme:
    theme: str | None = flag("NAME", "`light`, `neon`, `slides` or a theme file.")
    venue: str | None = flag(
        "NAME", "Fit a paper: `neurips`, `icml` etc. See `rlgg themes`."
    )
    width: str | None = flag(
        "SHARE", "With --venue: `column` (default), `text` or a share of it."
    )
    height: float | None = flag(
        "INCHES", "With --venue: the height.", min=1, max=MOST_INCHES
    )
    size: str | None = flag("WxH", "Without --venue: inches, as in 8x3.")
    legend: Place | None = flag(
        "PLACE", "`shared`, `panel`, `top`, `bottom`, `left`, `right` or `none`."
    )

    def __post_init__(self) -> None:
        if self.venue and self.size:
            raise InputError(
                "--venue sets the page, so --size cannot. Use --width and --height."
            )
        if not self.venue and (self.width, self.height) != (None, None):
            raise InputError("--width and --height go with --venue. Or use --size 8x3.")
        # A wrong name is refused before the logs are read, or waited for.
        for call in self.calls():
            call.run()

    def calls(self) -> list[Call]:
        name, legend = self.theme or "light", self.legend
        if self.venue:
            width = number_or_word(self.width or "column")
            page = {"width": width, "height": self.height}
            return [Call("theme_paper", self.venue, **page, legend=legend, theme=name)]
        calls = [Call("theme_rl", name, legend=legend)] if self.theme or legend else []
        if self.size:
            calls.append(Call("theme", figure_size=inches("--size", self.size)))
        return calls


@dataclass(frozen=True, kw_only=True)
class Look:
    title: str | None = flag("TEXT", "The title.")
    subtitle: str | None = flag("TEXT", "A line under the title.")
    caption: str | None = flag("TEXT", "A note under the figure, replacing the method.")
    x_title: str | None = flag("TEXT", "The title of the x axis.")
    y_title: str | None = flag("TEXT", "The title of the y axis.")
    x_limits: str | None = flag("LOW:HIGH", "Show this range of x; leave out either.")
    log_y: bool = flag("", "Use a log scale for y.", False)
    theme: Theme

    def calls(self) -> list[Call]:
        calls = [Call("scale_y_log10")] * self.log_y
        if self.x_limits is not None:
            ((panel, shown),) = ranges("--x-limits", [self.x_limits])
            if panel:
                refuse("--x-limits", self.x_limits, "one range for all panels, as 0:1M")
            calls.append(Call("coord_cartesian", xlim=shown))
        titles = {n: getattr(self, n) for n in ("title", "subtitle", "caption")}
        labs = Call("labs", **titles, x=self.x_title, y=self.y_title)
        return calls + [labs] * bool(labs.options) + self.theme.calls()


def themes(
    theme: Texts = typer.Argument(
        None, metavar="THEME", help="Your own theme files.", show_default=False
    ),
    output: Texts = flags.flag("FILE", "By default themes.png. Repeatable."),
) -> None:
    """Draw a contact sheet of the themes, and list them and the venues."""
    from ..grammar.style.style import builtin_themes
    from ..grammar.themes import venues

    paths = output or ["themes.png"]
    rl.save(contact_sheet([*builtin_themes(), *(theme or ())]), *paths)
    say(f"themes: {', '.join(builtin_themes())}")
    say(f"venues: {', '.join(venues())}")
    say(f"Wrote {', '.join(paths)}")


def contact_sheet(names: list[str]) -> Any:
    """A row for each theme, with its palette on lines and on areas."""
    from plotnine import labs

    seeds, run = rl.datasets.seeds(), rl.datasets.single_run()
    where = {"env": seeds["env"].iloc[0]}
    curves = rl.learning_curve(seeds, "eval/reward", color="algo", where=where)
    curves += rl.geom_reference(0.3, "Base model", "right")
    terms = rl.component_split(run, "rewards/{name}/mean", kind="stack", smooth=0.9)
    plots = [
        plot + rl.theme_rl(name)
        for name in dict.fromkeys(names)
        for plot in (curves + labs(title=Path(name).name), terms)
    ]
    size, caption = (11, 1.75 * len(plots)), "Simulated data."
    return rl.compose(plots, ncol=2, size=size, legend="panel", caption=caption)
