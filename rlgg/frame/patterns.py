"""Patterns of `{field}`s, `{field:a|b}` choices and globs, for paths and keys."""

from __future__ import annotations

import re

from ..errors import InputError
from .schema import OPTIONAL, REQUIRED

_FIELD = r"\{(?P<field>[^\W\d]\w*)(?::(?P<choices>[^{}]+))?\}"
_TOKEN = re.compile(_FIELD + r"|\*\*/|\*+|\?|\[!?[^\]/]+\]")
_STEP = r"(?<![0-9])[0-9]+(?:\.[0-9]+)?[kKM]?(?![0-9])"
_SEPARATORS = "/_-.:=@ "


def is_pattern(text: str) -> bool:
    """Whether text holds a field or a wildcard."""
    return _TOKEN.search(text) is not None


class Pattern:
    """A pattern for whole names.

    In a path, `*` stays within one folder and `**` crosses them; in a metric key,
    `*` matches anything. A field crosses a `/` only if `deep` is set.
    """

    def __init__(self, text: str, *, path: bool = False, deep: bool = False) -> None:
        self.text = text
        found = (token["field"] for token in _TOKEN.finditer(text))
        self.fields = list(dict.fromkeys(filter(None, found)))
        for name in self.fields:
            if name in REQUIRED + OPTIONAL and not (path and name in ("run", "step")):
                raise InputError(
                    f"The pattern {text!r} has the field {{{name}}}, but {name!r} is "
                    "a column of every tidy frame. Give the field another name."
                )
        self._wild = "[^/]" if path else "."
        self._inside = "." if deep else "[^/]"
        try:
            self._longest, self._shortest = self._compile(""), self._compile("?")
        except re.error as error:
            raise InputError(f"The pattern {text!r} is not valid: {error}.") from None

    def fits(self, name: str) -> bool:
        """Whether the name matches in at least one way."""
        return self._longest.fullmatch(name) is not None

    def match(self, name: str) -> dict[str, str] | None:
        """The fields' values in a name, or None if it does not match."""
        longest = self._longest.fullmatch(name)
        shortest = self._shortest.fullmatch(name)
        if longest is None or shortest is None:
            return None
        one, other = shortest.groupdict(), longest.groupdict()
        if one != other:
            field = next(f for f in self.fields if one[f] != other[f])
            raise InputError(
                f"The pattern {self.text!r} can split {name!r} in two ways: {one} or "
                f"{other}. List a field's choices, as in {{{field}:{one[field]}|...}}."
            )
        return one

    def remainder(self) -> str:
        """The pattern less its fields and the separators that they leave dangling."""
        first, *rest = re.sub(_FIELD, "\0", self.text).split("\0")
        for piece in rest:
            stem, tail = first.rstrip(_SEPARATORS), piece.lstrip(_SEPARATORS)
            before, after = first[len(stem) :], piece[: len(piece) - len(tail)]
            first = stem + ("/" if "/" in before + after else before or after) + tail
        return first.strip(_SEPARATORS)

    def _compile(self, lazy: str) -> re.Pattern[str]:
        seen: set[str] = set()

        def translate(token: re.Match[str]) -> str:
            if not (field := token["field"]):
                return self._wildcard(token[0], lazy)
            if field in seen:
                return f"(?P={field})"
            seen.add(field)
            body = _STEP if field == "step" else f"{self._inside}+{lazy}"
            if token["choices"]:
                choices = sorted(token["choices"].split("|"), key=len)
                body = "|".join(map(re.escape, choices[:: 1 if lazy else -1]))
            return f"(?P<{field}>{body})"

        return re.compile(re.sub(rf"{_TOKEN.pattern}|\W", translate, self.text), re.S)

    def _wildcard(self, token: str, lazy: str) -> str:
        """The expression for a wildcard, or for a character that stands for itself."""
        if token == "**/":
            return f"(?:[^/]+/)*{lazy}"
        if token.startswith("*"):
            return f"{self._wild if token == '*' else '.'}*{lazy}"
        if len(token) == 1:
            return self._wild if token == "?" else re.escape(token)
        members = re.escape(token[1:-1].removeprefix("!")).replace(r"\-", "-")
        return f"[{'^' if token[1] == '!' else ''}{members}]"
