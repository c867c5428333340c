"""What a column's name says about its job, in any case and with any separator."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice

from ..errors import InputError, suggest

Names = Sequence[str]


def _list(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Counters of environment or optimiser steps that trainers log, best first.
TRAINER_STEPS = _list(
    "globalstep globalsteps totaltimesteps numenvstepssampledlifetime timestepstotal "
    "totalenvinteracts currentsteps"
)
# These are the trainer's counter only if they rise; they may be a length or a budget.
LIKELY_TRAINER_STEPS = word_set(
    "envstep envsteps totalenvsteps environmentsteps numtimesteps totalsteps "
    "tenv timestepssofar"
)
# The last word of a name that is like a step, best first.
STEP_WORDS = _list(
    "step steps timestep timesteps frame frames checkpoint ckpt iteration iterations "
    "iter iters itr update updates episode epoch epochs generation round"
)
_QUALIFIERS = word_set(
    "agent checkpoint ckpt cumulative current env environment eval evaluation global "
    "grad gradient learner n num opt optim optimizer policy time total train trainer "
    "training update"
)
_COUNT_WORDS = word_set("count id idx index k m no nr num number")

METRIC_KEYS = ("metric", "tag", "key", "metricname", "variable", "name")
VALUE_KEYS = ("value", "metricvalue")
CLOCKS = ("walltime", "timestamp", "time", "datetime", "date")
REMARKS = ("note", "notes", "remark", "remarks", "comment", "comments", "message")
PHASES = ("phase", "stage")
# These name a sample's parts, unless they end all clashes: pixels or states as input.
CONDITIONS_TOO = ("input", "output", "state", "target")
RUN_KEYS = ("run", "runname", "runid")
# A step may start again with each of these, in one run.
OUTER_COUNTERS = ("epoch", "episode", "generation", "round")
VERDICTS = ("correct", "passed", "resolved", "solved")
ANSWERS = ("answer", "gold", "truth", "prediction")
PROBLEM_IDS = _list(
    "problemid problemidx problemindex questionid qid docid promptid instanceid "
    "exampleid itemid taskid uniqueid"
)
PROMPTS = ("prompt", "input", "query", "prompts", "inputs")
PROBLEMS = (*PROBLEM_IDS, "problem", "question", *PROMPTS)

# Keys whose lists are settings, and no measurements.
SETTING_LIST = re.compile(
    ".*(seeds|sizes?|dims?|shape|layers|hidden|units|betas|milestones|ids|range|arch)",
    re.IGNORECASE,
)
NUMBERED_SEED = re.compile(
    r"(?i)(?:seed|run|rep|repeat|trial|fold)[-_= ]?([0-9]{1,20})"
)

_REPEATS = word_set("seed run trial fold rep repeat repetition replicate replica")
_OF_WRITERS = ("runtime", "attempt", "unnamed0", "")  # The last two are an index.
_STAMPS = word_set("id date time stamp timestamp version number")
_JOBS = word_set("exp experiment job")
_SUBJECTS = word_set(
    "agent algo algorithm alg baseline benchmark condition config dataset domain env "
    "environment exp experiment game group job method model name policy task variant "
    "approach arch architecture encoder optimizer setting system"
)
_SAMPLES = word_set(
    "doc example idx index instance item problem prompt qid question rank rollout "
    "sample uid worker"
)
_COUNTERS = word_set(
    "attempt batch ep episode epoch generation iter iteration minibatch"
)
_OUTCOMES = frozenset(REMARKS) | word_set(
    "answer completion correct done error explanation gold input outcome output pred "
    "prediction query reason response result state status success target termination "
    "text verdict winner"
)
_SETTINGS = word_set(
    "alpha batch batchsize beta bs clip clipcoef clipeps cliprange depth discount "
    "dropout entcoef entropycoef gaelambda gamma groupsize hiddendim hiddensize klcoef "
    "lam lambda layers learningrate lorar lorarank lr minibatchsize momentum nenvs "
    "nlayers numenvs numlayers tau temperature topk topp wd weightdecay width"
)
_METRICS = word_set(
    "acc accuracy correct len length loss return reward score solved success won"
)
_SUMMARIES = word_set(
    "all average avg grandtotal max mean median min overall sd se sem std stderr "
    "sum total"
)
_SPELLED = re.compile(
    r"(.*?)([0-9]{1,18}(?:\.[0-9]+)?) ?([kmb]?|e\+?[0-9]{1,2})((?:\.[a-z]+)?)"
)
_DATE_TIME_OR_LIST = re.compile(
    r"[\[{(].*[\]})]|\d{1,4}[-/.]\d\d?[-/.]\d{2,4}(?:_[\d-]+)?"
    r"|(?:.* |\d{4}-\d\d-\d\dT)?\d+:\d\d(?::\d\d)?[\d.,+:Z-]*(?: ?[AP]M)?",
    re.DOTALL,
)

_cached = lru_cache(maxsize=4096)


@_cached
def words(name: str) -> tuple[str, ...]:
    """The words of a name, less any unit in brackets: "EnvSteps (k)" has two."""
    name = re.sub(r"(?<=.)[(\[][^()\[\]]*[)\]]\s*$", "", name[:200])
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple(re.findall(r"[^\W_]+", name.casefold()))


def last_word(name: str) -> str:
    return "".join(words(name)[-1:])


@_cached
def folded(name: str) -> str:
    """A name without case or separators."""
    return "".join(words(name))


def leaf(name: str) -> str:
    """A nested key's last part."""
    return name.rpartition("/")[2]


@_cached
def step_rank(name: str) -> int | None:
    """How much a name is like a step's, where 0 is most; None if it is not."""
    found = list(words(leaf(name)))
    if len(found) > 1 and found[-1] in _COUNT_WORDS:
        found.pop()
    if found and found[-1] in STEP_WORDS and _QUALIFIERS.issuperset(found[:-1]):
        return STEP_WORDS.index(found[-1])
    return None


def _subject(name: str) -> str:
    found = words(name)
    if len(found) > 1 and found[-1] in ("id", "idx", "index", "name", "no", "number"):
        found = found[:-1]
    return found[-1] if found and "per" not in found else ""


def is_seed_column(name: str) -> bool:
    """Whether an identifier tells apart repeats of one experiment, and nothing else.

    That is a seed, or what serves as one: a trial, a job's id, a starting time.
    """
    found = words(name)
    if "seed" in folded(name):
        return not {"mean", "best", "n", "num"}.intersection(found)
    if _subject(name) in _REPEATS:
        return found[0] == _subject(name) and "/" not in name
    if found and found[-1] in _STAMPS:  # But "env_id" and "model_version" are settings.
        return len(found) == 1 or found[-2] not in _SUBJECTS - _JOBS
    return found in (("s",), ("i",), ("n",))


@_cached
def numbers_runs(name: str) -> bool:
    """Whether a column is named so that even its numbers are runs: `seed`, `job_id`."""
    return is_seed_column(name) and names_runs(name)


@_cached
def names_runs(name: str) -> bool:
    """Whether a column of text is named as one that tells runs apart."""
    return _subject(name) in _SUBJECTS | _REPEATS


@_cached
def is_identifier_name(name: str) -> bool:
    """Whether a name is an identifier's and could not be a metric's: "loss/model"."""
    return numbers_runs(name) or (names_runs(name) and words(name)[0] == _subject(name))


def names_samples(name: str) -> bool:
    """Whether a column is named like a problem, a sample or a rank: `doc_id`."""
    found = [word for word in words(name) if word not in ("global", "local")]
    return bool(found) and found[0] in _SAMPLES and _COUNT_WORDS.issuperset(found[1:])


def problem_column(columns: Iterable[str]) -> str | None:
    """The column that is named like a problem's id, or else like its text."""
    return first_named(columns, PROBLEMS)


def is_problem_id(name: str) -> bool:
    """Such as `qid` or `puzzle_id`, but not `task_id`, `episode_id` or `worker_id`."""
    is_id = last_word(name) == "id" or folded(name) in PROBLEM_IDS
    is_other = names_runs(name) or is_counter_name(name) or is_step_name(name)
    return is_id and not (is_other or {"rank", "worker", "rollout"} & {*words(name)})


def is_counter_name(name: str) -> bool:
    """Whether a column is named like a count of epochs, batches or attempts."""
    found = [word for word in words(name) if word not in _QUALIFIERS - {"n", "num"}]
    return bool(found) and found[0] in _COUNTERS and _COUNT_WORDS.issuperset(found[1:])


def is_outcome(name: str) -> bool:
    """Whether a column is named like a remark or like how an episode ended."""
    return last_word(name) in _OUTCOMES


def may_split_runs(name: str) -> bool:
    """Whether text is named like neither a remark, an outcome nor a sample."""
    return not (is_outcome(name) or names_samples(name))


def is_metric_name(name: str) -> bool:
    """Whether a column is named like a result, which never tells runs apart."""
    is_choice = {"context", "max", "seq", "use"}.intersection(words(name))
    return last_word(name) in _METRICS and not is_choice


def is_setting_name(name: str) -> bool:
    """Whether a column is named like a hyperparameter."""
    return folded(re.split(r"[/.]", name)[-1]) in _SETTINGS


def is_summary(label: str) -> bool:
    """Whether a row's label says that it sums up other rows."""
    return folded(label) in _SUMMARIES


def are_stamps(labels: Iterable[str]) -> bool:
    """Whether labels are dates, times or lists, going by the first few."""
    return all(_DATE_TIME_OR_LIST.fullmatch(text[:2000]) for text in islice(labels, 20))


@_cached
def is_bookkeeping(name: str) -> bool:
    """Whether a metric is named like a counter, a clock or a seed, and no measure."""
    return may_shape_table(name) or is_counter_name(name) or is_seed_column(name)


def is_budget(name: str) -> bool:
    """Whether a column is named so that it may hold the length planned for a run."""
    found = words(leaf(name))
    return bool({"total", "max"} & {*found}) and "step" in "".join(found)


@_cached
def is_step_name(name: str) -> bool:
    """Whether a column is named like any kind of step."""
    known = folded(leaf(name)) in (*TRAINER_STEPS, *LIKELY_TRAINER_STEPS)
    return known or step_rank(name) is not None


def spelled_step(text: str) -> tuple[str, float] | None:
    """The words around the number in "checkpoint-100" or "10k", and that number."""
    text = re.sub(r"(?<=[0-9]),(?=[0-9]{3}\b)", "", text[:300])  # "step 1,500"
    if not (found := _SPELLED.fullmatch(text.lower())):
        return None
    power = {"": "0", "k": "3", "m": "6", "b": "9"}.get(found[3], found[3][1:])
    return found[1] + found[4], float(f"{found[2]}e{power}")


def steps_in_header(header: Iterable[str]) -> dict[str, float]:
    """The columns that are steps, like "100" and "200", or "epoch_1" and "epoch_2"."""
    header = list(header)
    found = {name: at for name in header if (at := spelled_step(name))}
    steps = {n: at for n, (word, at) in found.items() if is_step_name(word)}
    if not steps:
        steps = {n: at for n, (word, at) in found.items() if not word and at % 1 == 0}
        whole = list(map(int, steps.values()))
        # Seeds are few and are not round numbers, and "7B" is a size.
        doubling = len(whole) > 3 and all(at.bit_count() < 2 for at in whole)
        many = len(whole) > 10 and any(map(names_runs, header))
        is_round = math.gcd(*whole) >= 5 or doubling or many
        steps = steps if is_round and "b" not in "".join(steps).lower() else {}
    return steps if len(set(steps.values())) == len(steps) > 1 else {}


@_cached
def may_shape_table(name: str) -> bool:
    """Whether a column of numbers may be the step, the clock or an identifier."""
    is_known = folded(name) in (*CLOCKS, *VALUE_KEYS, *_OF_WRITERS)
    return is_known or is_step_name(name) or numbers_runs(name)


def first_named(names: Iterable[str], choices: Iterable[str]) -> str | None:
    """The column that has the earliest of some folded names."""
    by_folded = {folded(name): name for name in reversed(list(names))}
    return next((by_folded[choice] for choice in choices if choice in by_folded), None)


def find_column(names: list[str], wanted: str, argument: str) -> str:
    """The column that an argument names, exactly or but for case and separators."""
    found = wanted if wanted in names else first_named(names, [folded(str(wanted))])
    if found is None:
        hint = suggest(wanted, names)
        raise InputError(f"{argument}={wanted!r} is not a column. {hint}")
    return found
