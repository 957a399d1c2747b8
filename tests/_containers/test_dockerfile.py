"""Reading Dockerfiles: against BuildKit's own parser, and against a real shell."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ongpu._containers.files.dockerfile import Dockerfile
from ongpu._containers.files.instructions import read_instructions
from ongpu._containers.files.source import SourceFile
from ongpu._model.errors import InputError

INSTRUCTIONS = [
    "FROM --platform=$P a:1 AS b",
    "  run echo one \\\n  # a comment \\\n\n  two",
    "RUN a \\  \n b",
    "# FROM no\n",
    "RUN <<EOF\nFROM inside\n# kept\nEOF",
    "RUN <<-'A' cat && <<B cat\n\tx\n\tA\ny\nB",
    "COPY --chmod=755 <<END /f\nRUN no \\\nEND",
    'RUN echo "<<NOT" $((1<<2))',
    'CMD ["a", "b\\"c"]',
    "ENV A=1 \\\n B='2 3'",
]


def parse(text):
    return Dockerfile(SourceFile("Dockerfile", text.encode()))


@settings(max_examples=60)
@given(st.lists(st.sampled_from(INSTRUCTIONS), min_size=1, max_size=8), st.sampled_from(["\n", "\r\n"]))
def test_instructions_start_where_buildkit_says(parts, line_end):
    buildkit = pytest.importorskip("dockerfile")
    text = "\n".join(["FROM first", *parts, ""]).replace("\n", line_end)
    source = SourceFile("Dockerfile", text.encode())
    ours = [
        (one.keyword, int(source.place(one.start).split(":")[1]), tuple(one.flags.value.split()))
        for one in read_instructions(source)
    ]
    assert ours == [(one.cmd.upper(), one.start_line, one.flags) for one in buildkit.parse_string(text)]


PIECES = ["a", " ", "'b $V'", '"c $V"', "$V ", "${V}", "${E:-d}", "${V:+e}", "${E-f}", "\\ ", '"\\$V\\\\"', "g#", "''"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_words_are_those_of_a_real_shell(words):
    command = f"printf '%s|' first {words} last"
    said = subprocess.run(["sh", "-c", command], env={"V": "x y", "E": ""}, capture_output=True, text=True).stdout
    (ours,) = parse(f'FROM a\nENV V="x y" E=""\nRUN {command}').stages[0].commands
    assert ours.argv[2:] == said.split("|")[:-1]


def test_variables_have_the_scopes_of_a_build():
    text = 'ARG A=1 B=2\nFROM x:$A AS one\nARG B\nENV C old form\nFROM one\nARG C=3\nRUN D=4; echo $A $B "$C" $D'
    stage = parse(text).stages[-1]
    assert (stage.base.value, stage.commands[-1].argv) == ("x:1", ["echo", "\0", "2", "old form", "4"])


def test_the_escape_directive_holds_only_at_the_top():
    assert parse("# escape=`\nFROM a\nRUN b `\n c").stages[0].commands[0].argv == ["b", "c"]
    with pytest.raises(InputError, match="Dockerfile:5"):
        parse("# first\n# escape=`\nFROM a\nRUN b `\n c")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no FROM"),
        ("RUN a", "before any FROM"),
        ("FROM", "names no image"),
        ("FROM a\nRUN <<EOF\nb", "never ends"),
        ("FROM a\nENV A=aaaa\n" + "ENV A=$A$A\n" * 60, "the limit"),
        ("FROM a\n" * 101, "the limit"),
        ("FROM a\0" + "b" * 9, "not text"),
        ("Bootstrap: docker", "Apptainer"),
    ],
    ids=lambda value: value[:12],
)
def test_what_no_engine_would_build_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        parse(text)
