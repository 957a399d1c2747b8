from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ongpu._model.errors import InputError
from ongpu._system.text import EditableText, decode, read_text


@pytest.mark.parametrize(
    ("encoding", "mark"), [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff")]
)
def test_text_is_read_without_its_mark_and_with_plain_line_ends(encoding, mark):
    assert decode(f"{mark}café\r\nb\rc\n".encode(encoding)) == "café\nb\nc\n"


def test_a_stray_byte_spoils_only_itself():
    assert decode("café\n".encode() + b"# \x92\n") == "café\n# \ufffd\n"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_other_wide_encodings_are_refused_with_the_cause(encoding):
    Path("requirements.txt").write_text("torch\n", encoding=encoding)
    with pytest.raises(InputError, match="not text in UTF-8, or in UTF-16 with a byte-order mark"):
        read_text(Path("requirements.txt"), "a requirements file", 1)


@given(st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"]), st.binary())
def test_a_file_to_edit_gives_its_bytes_back_or_is_refused(mark, body):
    try:
        file = EditableText(mark + body)
    except UnicodeError:
        assert b"\0" in body or (mark + body).startswith((b"\xff\xfe", b"\xfe\xff"))
    else:
        assert file.encode(file.text) == mark + body
