"""`rlgg dashboard` and `rlgg report`."""

from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import warn
from ..output.recipe import Call, Variable
from .flags import JSON, Texts, flag, gathered, refuse
from .look import Theme
from .output import Output, Watch
from .reading import Log, Reading
from .terminal import range_text, say, say_json
from .watching import current_watcher, is_first_update, not_yet_printed

if TYPE_CHECKING:
    from ..analysis.health.answer import Outcome


@dataclass(frozen=True)
class Health:
    panel: Texts = flag(
        "NAME", "A panel to show: `reward`, `kl` etc., or a logged key. Repeatable."
    )
    title: str | None = flag("TEXT", "By default, the run's name.")
    vocabulary: str | None = flag(
        "FILE", "What your own keys mean: a TOML file, or `reward=KEY,kl=KEY`."
    )
    json: bool = JSON

    @property
    def own_keys(self) -> Any:
        text = self.vocabulary
        if text is None or "=" not in text or Path(text).is_file():
            return text
        pairs = [pair.partition("=") for pair in text.split(",")]
        if not all(key.strip() for _, _, key in pairs):
            refuse("--vocabulary", text, "pairs such as reward=KEY,kl=KEY")
        return gathered((role.strip(), key.strip()) for role, _, key in pairs)

    @property
    def options(self) -> dict[str, Any]:
        return {"panels": self.panel, "title": self.title, "vocabulary": self.own_keys}

    def check(self, reading: Reading) -> "Outcome":
        from ..analysis.health.answer import Outcome
        from ..frame.vocabulary import load

        is_live = bool(current_watcher())
        return Outcome(reading.read().runs, load(self.own_keys), is_live=is_live)

    def say(self, outcome: "Outcome", dumps: dict[str, Any], winner: str = "") -> None:
        """Print which setting won, the findings, and each rollout dump's summary."""
        findings = [found._asdict() for found in outcome.findings]
        findings = not_yet_printed(findings, itemgetter("run", "finding", "metric"))
        if self.json and (findings or is_first_update()):
            told: dict[str, Any] = {"answer": outcome.answer()}
            told |= {"winner": winner} if winner else {}
            told |= {"findings": findings, "guessed": outcome.guessed}
            told["unchecked"] = outcome.coverage[1]
            told["rollouts"] = [{"path": path, **own} for path, own in dumps.items()]
            say_json(told)
            return
        if is_first_update():
            say(winner or outcome.answer(how="--vocabulary reward={}"), "bold")
        for found in findings:
            steps = range_text(found["start"], found["end"])
            say(f"{found['run']}: {found['finding']} ({steps})", "bold")
            say(f"  {found['message']}")
        if not is_first_update():
            return
        if not findings and outcome.summary():
            say(outcome.summary())
        for note in outcome.limits():
            say(note)
        for path, summary in dumps.items():
            say()
            say(path, "bold")
            for name, value in summary.items():
                if isinstance(value, dict):
                    value = ", ".join(f"{k} ({count:,})" for k, count in value.items())
                say(f"  {name}: {value}")


def dashboard(health: Health, output: Output, theme: Theme, reading: Reading) -> None:
    """Print what went wrong in a run, and with -o draw its health.

    The summary of any rollout dump in the run's folder is printed too.
    """
    from ..logs.rollouts import summaries_beside

    output.refuse_code_with(health.json)
    output.check(reading, optional=True)
    outcome = health.check(reading)
    if output.output or output.code:
        from ..charts.dashboard.figure import Board, figure_of

        chart = Call("dashboard", Variable.RUNS, **health.options)
        plot = figure_of(Board(outcome, health.panel), health.title)
        output.deliver(Log(outcome.log, reading.call()), chart, theme.calls(), plot)
    elif (health.panel or health.title) and is_first_update():
        warn("--panel and --title only change the figure, which needs -o FILE.")
    if not output.code:
        health.say(outcome, summaries_beside(reading.source))


def report(
    health: Health,
    reading: Reading,
    watching: Watch,
    output: str = flag("FILE", "The page; by default report.html.", "report.html"),
) -> None:
    """Write one HTML page on how a run went, and print its findings."""
    from ..logs.rollouts import summaries_beside
    from ..output.page.cards import portable
    from ..output.report import HTML, stop_reloading, write_report

    if Path(output).suffix.lower() not in HTML:
        refuse("-o", output, "an .html file")
    outcome, dumps = health.check(reading), summaries_beside(reading.source)
    shared = replace(reading, source=portable(reading.source, output), cache=None)
    code, watcher = str(shared.call()), current_watcher()
    pause = watcher.pause if watcher else None
    _, winner = write_report(outcome, health.options, dumps, code, output, pause)
    if watcher and is_first_update():
        watcher.at_exit.callback(stop_reloading, output)
    health.say(outcome, dumps, winner)
    if is_first_update() and not health.json:
        say(f"Wrote {output}")
