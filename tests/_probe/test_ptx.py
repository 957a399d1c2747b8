"""The target in a PTX image's text, packed as the real nvcc packs it, outranks the one in its header."""

import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ongpu._probe.binary import parse_binary
from ongpu._probe.ptx import stated_target


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize(("packing", "flag"), [("none", 0), ("speed", 0x2000), ("size", 0x8000)])
def test_the_text_decides(packing, flag):
    Path("k.cu").write_text("".join(f"__global__ void add{n}(float *x) {{ *x += {n}; }}\n" for n in range(40)))
    target = "-gencode=arch=compute_90a,code=compute_90a"
    subprocess.run(["nvcc", "--fatbin", target, f"--compress-mode={packing}", "k.cu"], check=True)
    data = bytearray(Path("k.fatbin").read_bytes())
    (flags,) = struct.unpack_from("<Q", data, 16 + 40)
    assert flags & 0xA000 == flag
    struct.pack_into("<I", data, 16 + 28, 80)
    struct.pack_into("<Q", data, 16 + 40, flags & ~0x100000)
    assert parse_binary(bytes(data), "k.fatbin")["code"]["groups"][0]["ptx"] == ["90a"]


@given(st.binary(max_size=64), st.sampled_from([0, 0x2000, 0x8000]))
def test_junk_names_no_target(junk, flags):
    assert stated_target(junk, 0, len(junk), flags) is None
