"""The template of a printed line: what each number is called, once all are masked.

In a masked line, "#" stands for a number. Lines are matched as text, never evaluated.
No pattern here looks far from where it starts, so time is linear in a line's length.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from ...frame import names
from ...frame.cells.numbers import is_blank
from ...frame.nested.keys import is_method, is_task

# A counter is named like a step. A count is the bare 9 of "[9] loss=1", and a total is
# the 60 of "step 9/60". The 100 of "mean of 100 games: 1.5" is in a key.
Role = Literal["value", "counter", "count", "total", "in key", "date", "list"]
Words = tuple[tuple[str, str], ...]  # As in "env=Hopper". Loose words have the key "".

_LABELS = ("agent", "algo", "algorithm", "env", "environment", "method", "run", "task")
_SHORT_COUNTERS = {"ep": "episode", "it": "iteration", "batch": "batch"}
_LONGEST_KEY = 6  # Words. More than that is a sentence.
_REACH = 200  # Characters before and after a number in which its key may lie.
_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")

_DATE = re.compile(r"#[-/]#[-/]# #:#:#")
_BAR = re.compile(r"#%\|[^|]*+\|\s?(#)/\S+(?: \[[^,\]]*+(?:,[^,\]]*+)?(\])?)?")
_KERAS_BAR = re.compile(r"#/# (?:\[[=>.]+\]|━|- #s)")
# What loggers put around a message, and what only looks like a pair.
_NOISE = re.compile(
    r"\(\w+ pid=[^()]*\)|\[(?:rank ?[#\d]+|repeated #x[^\[\]]*)\]:?|\b\w+://\S+"
    r"|(?:\b[IWEF]\d{4} |^[A-Z][a-z]{2}\s# |#[-/]#(?:[-/]#)? )?#:#(?::#)?(?: #(?= ))?"
    r"|(?<![\w./-])[\w./-]+\.(?:py|cc|cpp)(?::|\(|\[line:)#\)?"
    r"|(?<![\w.])[\w.]+:[\w<>]+:#(?=\s-)|\b(?:cuda|gpu|localhost):#"
    r"|\b(?:ETA|eta):? #\w*|est\. speed input:.*"
    r"|\b(?:DEBUG|INFO|WARNING|WARN|ERROR)\b(?::[\w.]+:)?"
)
_ITEM = re.compile(
    r"""(?:['"](?P<quoted>[^'"]{1,200})['"](?=:))?(?:\s?(?P<sign>[:=])\s?)?"""
    r"(?:(?P<open>\{)|(?P<close>\})"
    # A number, bare or as numpy and PyTorch print it, with its unit, error and total.
    r"""|['"]?(?:(?P<call>\b(?:np\.\w+|tensor|[Aa]rray)\()?(?P<box>\[{1,3}\s?)?)"""
    r"(?P<number>#)\.?"
    r"(?P<unit> ?%|(?:minutes|hours|[A-Za-zμ]{1,4})(?:/\w+)?\b"
    r"| (?:[mμun]?s|secs?|seconds|tokens|[KMGT]i?B|[a-z]+/[a-z]+)\b"
    r"(?!\s?[:=/]| #| per))?"
    r"(?: ?(?:±|\+/?-) ?(?P<error>#)%?)?(?:(?:\s?/\s?| of )(?P<total>#)\w{0,3})?"
    r"(?P<shut>\s?\]{1,3})?(?(call)(?:, ?\w+=[^()]{0,80})?\))(?: ?\(#[%#/ ]*\))?"
    # A word after a sign. In quotes it may be several.
    r"""|(?(sign)['"]?(?P<word>(?<=['"])[A-Za-z][\w -]{0,40}(?=['"])"""
    r"""|[A-Za-z][\w.+/@-]*+)['"]?(?!\s?[:=(])|(?!)))"""
)
# After a time, "min" is a unit. Elsewhere it begins a key, as in "min reward".
_LONG_TIME = re.compile(r"(?i)((?:time|elapsed|took)\s?[:=]?\s?#) (min\w*|hours?)\b")
_KEY = re.compile(r"""(?:[^|,;:=\t{}\[\]>*'"!()]|\([^()]*\))*$""")
_NOT_KEY = re.compile(r".*(?:\s[-/]+\s|\.\s)|^[^\w#]+")
_REST_OF_KEY = re.compile(r"((?:[ -][^\W\d][\w/-]*){0,4}\)?(?: \w+)?)\s?[:=]\s?#")
_END_OF_PAIR = re.compile(
    r" ?(?:$|[|,;\t\]})]|[-/] |[-=*~.]{2}|[.:]$|\. )|(?: [^\W\d]\S*){1,3}\s#"
)
_END_OF_WORD = re.compile(r"$|[,;|\t})\]]| [-|]| [\w/]+=")
_FILLER = r"(?:after|and|at|by|for|from|in|is|of|on|over|to|was|with)"
_NO_COUNTER = re.compile(
    r"(?i)\b(?:avg|average|best|fps|last|max|mean|min|per|start)\b"
    r"(?!.* (?:at|after|for|in) )"
)
_LOOSE_WORD = re.compile(r"(?<=\[)[A-Za-z][\w -]{0,40}(?=\])|[^\W\d_][\w.+/@-]*\b")
_PHASE = re.compile(
    r"(?i)(?<![^\W_])(train|eval|val|test)(?:ing|uation|uating|id|idation)?(?![\w/])"
)
_SECTION = re.compile(r"""\W*(\w+)['"]?:(?: ?\{)?""")
_HEADING = re.compile(
    r"[|\s>:-]*+(?:[=~]{2}|\*\*(?!\w)|(?:Training|Running|Starting) )|--"
)
_SENTENCE = re.compile(r"#:\W+\w+ ")  # "Step 2: Add the plums"
# A model writes Markdown, and a script seldom does.
_BOLD = re.compile(r"(?<!\*)\*\*[A-Za-z][^*]{0,80}\*\*")
_SUM = re.compile(r"# ?[-+*×=] ?#")  # "Step 1: 3 + 4 = 7"
_ARITHMETIC = re.compile(r"[$\\]| [+*×] |(?:^|So,? |[a-z] )[a-z] = #\.?$")


class Field(NamedTuple):
    """A number's key, and the phase or dict that tells it from others of that key."""

    key: str
    role: Role = "value"
    scope: str = ""


class Template(NamedTuple):
    """What the lines of one kind have in common."""

    fields: tuple[Field, ...]
    wording: int | str  # How many loose words it has; or, with no value, which.
    is_dict: bool
    is_equation: bool  # As in "Distance = 47", which a model may have written.
    scope: str  # What it says of the lines below, as "Evaluating" does.
    indented: bool
    is_bar: bool
    is_heading: bool


# A template, and for each field its place among a line's numbers, and its unit.
Layout = tuple[Template, tuple[tuple[int, str], ...]]


def is_label(key: str) -> bool:
    """Whether a key's word always says which run a line is of."""
    return names.folded(key) in _LABELS


def parse(masked: str) -> tuple[Layout, Words]:
    """What a masked line says."""
    return _Parser(masked).parsed()


class _Parser:
    """Goes through a line's items: numbers, words after a sign, and dicts' braces."""

    def __init__(self, masked: str) -> None:
        self.indented = masked[:1].isspace()
        text = re.sub(r"\s\s+", "\t", masked.strip())
        self.places = {m.start(): i for i, m in enumerate(re.finditer("#", text))}
        self.found: dict[Field, tuple[int, str]] = {}
        self.roles: set[Role] = set()
        self.unsigned: list[Field] = []  # As in "loss 0.5", which may be prose.
        self.words: dict[str, str] = {}
        self.prose: list[str] = []
        self.dicts: list[tuple[str, bool]] = []  # Names, and whether they are keys.
        self.phase, self.end = "", 0
        if date := _DATE.search(text, 0, _REACH):
            for i, part in enumerate(_DATE_PARTS):
                self._put(Field(part, "date"), date.start() + 2 * i)
        self.bar = None
        if bar := _BAR.search(text):
            # A bar that closes with no pairs only stands before what was printed.
            self.bar, start = (None, 0) if bar[2] else (bar, bar.start())
            text = text[:start].ljust(bar.end(), "|") + text[bar.end() :]
        text = _LONG_TIME.sub(r"\1\2 ", text)
        self.text = _NOISE.sub(lambda noise: "|" * len(noise[0]), text)

    def parsed(self) -> tuple[Layout, Words]:
        for item in _ITEM.finditer(self.text):
            if self._take(item):
                self.end = item.end()
        self._add_prose(self.text[self.end :])
        counted = "counter" in self.roles
        is_heading = not counted and self._is_heading()
        keys = [field.key for field in self.found]
        is_result = any(map(names.is_metric_name, keys))
        are_meant = counted or is_heading or is_result
        for field in self.unsigned:
            if not (are_meant or names.numbers_runs(field.key)):
                self.found.pop(field, None)
        valued = any(field.role in ("value", "list") for field in self.found)
        if self.bar and valued and not counted:
            self._put(Field("iteration", "counter"), self.bar.start(1))
        if counted:
            is_prose = not valued and bool(_SENTENCE.search(self.text))
        else:
            is_prose = not valued or bool(_ARITHMETIC.search(self.text))
        if is_prose or (_BOLD.search(self.text) and not is_result):
            self.found.clear()
        if self.prose and (self.found or is_heading):
            self.words[""] = " ".join(self.prose)
        wording = self.words.get("", "") if counted and not valued else len(self.prose)
        template = Template(
            tuple(self.found),
            wording if self.found else 0,
            "{" in self.text,
            " = " in self.text,
            self._scope(),
            self.indented,
            bool(self.bar or _KERAS_BAR.search(self.text, 0, _REACH)),
            is_heading,
        )
        return (template, tuple(self.found.values())), tuple(self.words.items())

    def _is_heading(self) -> bool:
        if _HEADING.match(self.text):
            return len(self.prose) <= _LONGEST_KEY
        name = self.prose[0] if len(self.prose) == 1 and not self.found else ""
        return is_method(name) or is_task(name)

    def _scope(self) -> str:
        if self.dicts and self.dicts[-1][1]:  # pprint goes on with it in the next line.
            return self.dicts[-1][0]
        if self.found or (len(self.prose) <= 4 and _PHASE.match(" ".join(self.prose))):
            return self.phase
        section = _SECTION.fullmatch(self.text[:_REACH])
        return section[1] if section else ""

    def _take(self, item: re.Match[str]) -> bool:
        """Note an item. False leaves its text to be a part of the next key."""
        before = self.text[max(self.end, item.start() - _REACH) : item.start()]
        after = self.text[item.end() : item.end() + _REACH]
        key = item["quoted"] or _key(before)
        loose = before if item["quoted"] or not key else before.rpartition(key)[0]
        if item["word"]:
            return self._take_word(item, key, loose, after)
        if item["number"] and not item["sign"]:
            return self._take_unsigned(item, key, before, after)
        self._add_prose(loose)
        if item["open"]:
            self.dicts.append((key, bool(item["quoted"] or self.dicts)))
            self._add_prose("" if self.dicts[-1][1] else key)
        elif item["close"]:
            del self.dicts[-1:]
        elif item["box"] and not item["shut"]:
            self._put(Field(key, "list"), item.start("number"))
        elif key:
            self._take_signed(item, key)
        elif "counter" in self.roles and not before and "value" not in self.roles:
            # In "Reward for episode 3: 1.5" the key stands before the step.
            name = re.sub(rf"\b{_FILLER}$", "", " ".join(self.prose)).strip()
            if not _SUM.search(self.text[max(0, item.start() - 5) : item.end() + 5]):
                self._add(name if names.is_metric_name(name) else "value", item)
        return True

    def _take_word(self, item: re.Match[str], key: str, loose: str, after: str) -> bool:
        ends = item["sign"] == "=" or _END_OF_WORD.match(after)
        if not key or not (ends or is_blank(item["word"]) or is_label(key)):
            return False  # In "Eval: mean reward: 2" the word begins the next key.
        word = item["word"].rstrip(".")
        self._add_prose(loose)
        if _PHASE.fullmatch(word):
            self._add_prose(word)
        else:
            self.words[key] = word
        return True

    def _take_signed(self, item: re.Match[str], key: str) -> None:
        counter = "" if self.dicts and self.dicts[-1][1] else _counter(key)
        lead = key[: -len(counter)] if len(counter) < len(key) else ""
        # "Episode steps: 200" and "batch: 64" are no counters.
        is_length = lead and counter[-1] == "s"
        if counter and not is_length and (counter != "batch" or item["total"]):
            self._add_prose(lead)
            self._add(counter, item, "counter")
            return
        at = item.start("sign")
        for _ in range(key.count("#")):
            at = self.text.rindex("#", 0, at)
            self._put(Field(str(len(self.found)), "in key"), at)
        # Masked, "agent 0 reward" and "agent 1 reward" would be one key.
        self._add(f"{key}\n{len(self.found)}" if "#" in key else key, item)

    def _take_unsigned(
        self, item: re.Match[str], key: str, before: str, after: str
    ) -> bool:
        counter, rest = _counter(key), _REST_OF_KEY.match(after)
        name = _spoken_key(key)
        if counter and (item["unit"] or "") in ("", "k", "K", "M"):
            self._add_prose(before.rpartition(key)[0] + key[: -len(counter)])
            self._add(counter, item, "counter")
        elif item["total"] and "counter" in self.roles and not before.strip(" ]["):
            self._add("batch", item, "counter")  # "Epoch 1 [2/9]"
        elif key and rest and item[0] == "#" and not _counter(rest[1]):
            return False  # "Mean of 100 episodes: 1.5"
        elif name and _END_OF_PAIR.match(after) and not item["box"]:
            self._add_prose(before.rpartition(name)[0])
            self.unsigned.append(self._add(name, item))
        else:
            self._add_prose(before)
            noun = re.match(r" ([^\W\d]\w+)(?:$|[,;.!|\t])", after)
            if noun and "counter" in self.roles:  # "Episode 3 ended after 200 frames"
                self._add(noun[1], item)
            elif self.roles <= {"date"}:
                self._put(Field("step", "count"), item.start("number"))
        return True

    def _add_prose(self, text: str) -> None:
        self.prose += _LOOSE_WORD.findall(text)
        if phase := _PHASE.search(text):
            self.phase = phase[1].lower()

    def _add(self, key: str, item: re.Match[str], role: Role = "value") -> Field:
        path = "".join(f"{name}/" for name, inner in self.dicts[:9] if inner and name)
        scope = self.phase or (self.dicts[0][0] if self.dicts and not path else "")
        field = Field(path + key, role, scope if role == "value" else "")
        if field in self.found:  # "reward: 5 (avg: 3) length: 9 (avg: 8)"
            last = next(reversed(self.found)).key[-_REACH:].partition("#")[0]
            field = Field(f"{last}/{key}", "value", scope)
        unit = (item["unit"] or "").strip() or "%" * item[0].endswith("#%")
        if item["total"] and role == "counter":
            self._put(Field(key, "total"), item.start("total"))
        self._put(field, item.start("number"), unit)
        if item["error"]:
            error = field._replace(key=f"{field.key}_error")
            self._put(error, item.start("error"), unit)
        return field

    def _put(self, field: Field, position: int, unit: str = "") -> None:
        self.found[field] = self.places[position], unit
        self.roles.add(field.role)


@lru_cache(maxsize=4096)
def _key(before: str) -> str:
    """The name that ends some text: what follows the last separator."""
    before = re.sub(r"\[([^\[\]]*)\]$", r"(\1)", before.rstrip("'\" \t*"))
    before = before.removesuffix("(").rstrip()
    key = _NOT_KEY.sub("", _KEY.findall(before)[0]).strip()
    is_name = len(key.split()) <= _LONGEST_KEY + key.count("#")
    return key if is_name and re.search(r"[^\W\d]", key) else ""


def _spoken_key(key: str) -> str:
    """The "reward" of "finished with reward of", before a number with no sign."""
    name = re.sub(rf".*\b{_FILLER} ", "", re.sub(" (?:is|of|was)$", "", key))
    if "#" in name or len(name.split()) > 3 or re.search(rf"\b{_FILLER}$", name):
        return ""
    return "seed" if name.lower().endswith(" seed") else name


@lru_cache(maxsize=4096)
def _counter(key: str) -> str:
    """The counter that ends a key, as in "Best at step" but not "Best episode"."""
    words = [] if _NO_COUNTER.search(key) else key.split()
    for i, word in enumerate(words):
        name = " ".join(words[i:])
        if name.casefold() in _SHORT_COUNTERS:
            return _SHORT_COUNTERS[name.casefold()]
        is_duration = re.search("tim(e|ing).*/step", name)
        if names.is_step_name(name) and not (is_duration or _PHASE.fullmatch(word)):
            return name if "#" not in name else ""
    return ""
