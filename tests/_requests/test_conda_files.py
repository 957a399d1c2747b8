from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from support.cli import ongpu
from support.web import forget_settings
from support.wheels import make_wheel

from ongpu._model.errors import InputError
from ongpu._requests.conda_names import parse_spec, pip_specifier
from ongpu._requests.reading import build_request

EXPORT = """\
name: paper
channels:
  - pytorch
dependencies:
  - _libgcc_mutex=0.1=main
  - blas=1.0=mkl
  - cudatoolkit=10.2.89=hfd86e86_1
  - ffmpeg=4.3=hf484d3e_0
  - ld_impl_linux-64=2.33.1=h53a641e_7
  - libgcc-ng=9.1.0=hdf63c60_0
  - librosa=0.8.0=pyh9f0ad1d_0
  - mkl_fft=1.2.0=py37h23d657b_0
  - numpy=1.19.2=py37h54aff64_0
  - numpy-base=1.19.2=py37hfa32c7d_0
  - oddlib=2.0=h7b6447c_0
  - openssl=1.1.1i=h27cfd23_0
  - python=3.7.9=h7579374_0
  - pytorch=1.7.1=py3.7_cuda10.2.89_cudnn7.6.5_0
  - six=1.15.0=py37h06a4308_0
  - pip:
    - six==1.14.0
prefix: /home/someone/envs/paper
"""


def read(text, name="environment.yml", encoding="utf-8", offline=True):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    notes = []
    return build_request([], [name], offline=offline, progress=notes.append), "\n".join(notes)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(EXPORT, "utf-8-sig"), (EXPORT.replace("\n", "\r\n"), "utf-16"), ("---\n" + EXPORT, "utf-8")],
)
def test_an_export_keeps_what_pip_can_install_and_names_the_rest(text, encoding):
    request, notes = read(text, "saved.txt", encoding)
    assert request.requirements == ["six==1.14.0", "librosa==0.8.0.*", "numpy==1.19.2.*", "torch==1.7.1"]
    assert request.requires_python == "==3.7.*"
    assert all(words in notes for words in ("in place of cudatoolkit", "No wheel was found for ffmpeg", "oddlib"))


def test_tabs_are_refused_as_conda_refuses_them():
    with pytest.raises(InputError, match="indented with a tab"):
        read(EXPORT.replace("  ", "\t"))


@pytest.mark.parametrize(
    ("spec", "requirement"),
    [
        ("conda-forge::NumPy", "numpy"),
        ("numpy = 1.19", "numpy==1.19.*"),
        ("numpy==1.19.2", "numpy==1.19.2"),
        ("numpy 1.19.2 py37_0", "numpy==1.19.2.*"),
        ("numpy=1.19*", "numpy==1.19.*"),
        ("numpy >=1.16.*, <2", "numpy<2,>=1.16"),
        ("numpy=1.18|1.19.*", "numpy==1.19.*"),
        ("numpy 1.19", "numpy==1.19"),
        ("numpy!=1.19.*", "numpy!=1.19.*"),
        ("pytorch-scatter\n- torchtriton\n- pygpu", "torch-scatter"),
        ("numpy[version='>=1.16,<2', build=py*]", "numpy<2,>=1.16"),
        ("pytorch::pytorch=*=*cuda*", "torch"),
        ("pytorch-gpu=1.13", "torch==1.13.*"),
        ("tensorflow-gpu=1.13.1=h0d30ee6_0", "tensorflow-gpu==1.13.1"),
        ("opencv=4.5.0", "opencv-python==4.5.*"),
        ("pytz=2020x", "pytz"),
        ("sel(linux): tqdm\n- sel(win): colorama\n- pyreadline  # [win]", "tqdm"),
    ],
)
def test_condas_spellings(spec, requirement):
    request, _ = read(f"dependencies:\n- python=3.10\n- cpuonly\n- pytorch-cuda=11.7\n- {spec}\n")
    assert (request.requirements, request.requires_python) == ([requirement], "==3.10.*")


@given(
    st.lists(st.sampled_from([*"a1.=<!~*,|()[] #:/'é\0\ud800", "::", "version=", "build=", "-1-0.conda", "https://"]))
)
def test_any_spec_is_read_or_refused(pieces):
    try:
        specifier = pip_specifier(parse_spec("".join(pieces)))
    except InputError:
        return
    assert specifier is None or str(SpecifierSet(specifier)) == specifier


def test_the_pip_section_is_a_requirements_file_beside_it():
    Path("project").mkdir()
    Path("project/more.txt").write_text("tqdm")
    text = "dependencies: [pip, {pip: ['-r file:more.txt', --pre, torch==1.7.1+cu110]}, pytorch=1.4]"
    request, _ = read(text, "project/environment.yml")
    assert (request.requirements, request.sources.prereleases) == (["tqdm", "torch==1.7.1+cu110"], True)


@pytest.mark.parametrize(
    "text",
    [
        "# $ conda create --name <env> --file <this file>\npython=3.6.8=0\nsix=1.12.0=pypi_0\nzlib=1.2=0\n",
        "@EXPLICIT\nhttps://c.example/python-3.6.8-0.conda\nhttps://c.example/noarch/six-1.12.0-py_0.tar.bz2#ab\n",
    ],
)
def test_condas_plain_lists(text):
    request, _ = read(text, "requirements.txt")
    assert (request.requires_python, len(request.requirements)) == ("==3.6.*", 1)
    assert request.requirements[0].startswith("six==1.12.0")


def test_a_name_that_no_index_has_is_left_out_with_a_note(monkeypatch, tmp_path):
    forget_settings(monkeypatch, tmp_path)
    Path("index/only-source").mkdir(parents=True)
    make_wheel(tmp_path / "index/tool", "tool")
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "index").as_uri())
    request, notes = read("dependencies: [tool, only-source, conda_only_thing, samtools]", offline=False)
    assert request.requirements == ["tool", "only-source"]
    assert "samtools" in notes


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("dependencies:\n  - a\n - b\n", "line 3: this is not valid YAML"),
        ("dependencies:\n  - pip\n    - tqdm\n", "line 2: this is not one package"),
        ("dependencies:\n  - a\n  - git+https://h.example/a\n", "line 3: .* not a conda package"),
        ("dependencies:\n  - pip:\n    - a=1\n", "line 3: 'a=1' is not a requirement"),
        ("name: empty\n", "no requirements"),
        ("dependencies: " + "[" * 5000, "not valid YAML"),
        ("dependencies:\n" + "- a\n" * 2001, "the limit"),
    ],
    ids=range(7),
)
def test_a_mistake_is_placed(text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_it_is_the_projects_file_when_there_is_no_other():
    Path("environment.yaml").write_text("dependencies: [python=3.10, pytorch=2.4.1, pytorch-cuda=12.1]")
    result = ongpu("plan", "--gpu", "a100", "--driver", "580", "--offline", "--json")
    assert result.json["python"] == "3.10"
    assert any(one["name"] == "torch" and one["version"].startswith("2.4.1") for one in result.json["packages"])
    assert "pytorch-cuda" in result.err
