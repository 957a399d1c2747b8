"""Split text into words as a POSIX shell does, or as a Dockerfile's own instructions do. Nothing is run."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from ongpu._containers.files.source import UNKNOWN, SourceFile, Text, Word
from ongpu._model.errors import InputError

_MOST_CHARACTERS = 4 << 20  # Variables that are defined by each other can grow without bound.
_BRACES = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_PARENTHESES = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_VARIABLE = rf"(?P<variable>\$(?:\w+|{_BRACES}|{_PARENTHESES}))"
_OPERATOR = r"(?P<operator>[0-9]?[<>]+[&|-]?|&>+|[;&|()\r\n]+)"


class Splitter:
    def __init__(self, source: SourceFile, escape: str = "\\") -> None:
        self.source, self._escape, self._spent = source, escape, 0

    def words(self, text: Text, variables: Mapping[str, Text], *, whole: bool = False) -> list[Word]:
        """Split the arguments of FROM, ARG, ENV and COPY. With `whole`, spaces do not split."""
        pattern = _pattern(self._escape, is_shell=False, splits=not whole)
        return [token for token in self._split(pattern, text, variables, is_shell=False) if isinstance(token, Word)]

    def shell(self, text: Text, variables: Mapping[str, Text]) -> Iterator[Word | str]:
        """Words and operators. A change to `variables` holds for the words not yet taken."""
        return self._split(_pattern("\\", is_shell=True, splits=True), text, variables, is_shell=True)

    def spend(self, characters: int) -> None:
        self._spent += characters
        if self._spent > _MOST_CHARACTERS:
            raise InputError(
                f"The variables in {self.source.name} expand to over {_MOST_CHARACTERS >> 20} MB, the limit.",
                "Look for one that is defined by itself again and again.",
            )

    def _split(
        self, pattern: re.Pattern[str], text: Text, variables: Mapping[str, Text], *, is_shell: bool
    ) -> Iterator[Word | str]:
        word: list[tuple[Text, Text]] = []  # Its pieces so far: the value of each, and how it is written.
        for found in pattern.finditer(text.value):
            kind, piece = found.lastgroup or "", text.cut(*found.span())
            if kind in ("space", "operator"):
                yield from self._finished(word)
                if kind == "operator":
                    yield piece.value
            elif kind == "variable" and is_shell:
                value = self._value(piece, variables)
                for field in re.finditer(r"\s+|\S+", value.value):
                    if field[0].isspace():
                        yield from self._finished(word)
                    else:
                        word.append((value.cut(*field.span()), piece))
            elif kind in ("single", "double"):
                inner = text.cut(*found.span(kind))
                value = inner if kind == "single" else self.filled(inner, variables)
                word.append((value, inner if inner.value else piece))
            elif kind != "nothing":
                word.append((self._piece(kind, piece, variables), piece))
        yield from self._finished(word)

    def _finished(self, pieces: list[tuple[Text, Text]]) -> Iterator[Word]:
        """The word that these make, if any. The list is then empty for the next."""
        if pieces:
            values, written = zip(*pieces, strict=True)
            pieces.clear()
            yield Word(Text.joined(values), self.source, max(written[0].origins[0], 0), written[-1].origins[-1] + 1)

    def _piece(self, kind: str, piece: Text, variables: Mapping[str, Text]) -> Text:
        if kind == "variable":
            return self._value(piece, variables)
        return piece.cut(1) if kind == "escaped" else piece

    def filled(self, text: Text, variables: Mapping[str, Text]) -> Text:
        """Fill in its variables, as within double quotes."""
        pieces = re.finditer(rf'(?s){_VARIABLE}|(?P<escaped>\\["$\\])|(?P<nothing>\\\r?\n)|[^$\\]+|.', text.value)
        kept = (piece for piece in pieces if piece.lastgroup != "nothing")
        return Text.joined(self._piece(piece.lastgroup or "", text.cut(*piece.span()), variables) for piece in kept)

    def _value(self, reference: Text, variables: Mapping[str, Text]) -> Text:
        form = re.fullmatch(r"(?s)\$\{?(\w+)(?:(:?)([-+=?])(.*)\}|\}?)", reference.value)
        value = variables.get(form[1]) if form else None
        if form and form[3] in ("-", "=", "+"):
            is_set = value is not None and bool(value.value or not form[2])
            if is_set == (form[3] == "+"):
                value = self.filled(reference.cut(*form.span(4)), variables)
            elif form[3] == "+":
                value = Text()
        value = Text.given(UNKNOWN) if value is None else value
        self.spend(len(value.value))
        return value


@cache
def _pattern(escape: str, *, is_shell: bool, splits: bool) -> re.Pattern[str]:
    escape = re.escape(escape)
    choices = []
    if is_shell:
        choices += [rf"(?P<nothing>{escape}(?:\r\n?|\n)|(?<![^\s;&|])#[^\r\n]*)", _OPERATOR]
    if splits:
        choices.append(r"(?P<space>\s)")
    choices += [
        _VARIABLE,
        r"'(?P<single>[^']*)'",
        rf'"(?P<double>(?:[^"{escape}]|{escape}.)*)"',
        rf"(?P<escaped>{escape}.)",
        r"[\w./=:-]+|.",
    ]
    return re.compile("|".join(choices), re.DOTALL)
