import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.wheels import make_wheel

from ongpu._model.errors import InputError
from ongpu._model.plan import Sources
from ongpu._requests.poetry import specifier
from ongpu._requests.reading import build_request, project_file


def write(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


def read(text, name="requirements.txt", encoding="utf-8"):
    return build_request([], [write(name, text, encoding)])


def uri(path):
    return Path(path).absolute().as_uri()


def test_specs_get_their_real_names():
    specs = ["PyTorch >= 2", "TF[And_CUDA]", "onnx_runtime", "Scikit_Learn", "torch>=2"]
    assert build_request(specs).requirements == ["torch>=2", "tensorflow[and-cuda]", "onnxruntime", "scikit-learn"]


@pytest.mark.parametrize("spec", ["--pre", " -e .", "a\n--pre", "a @ https://h.example/a\r--pre", "a --pre", ""])
def test_a_spec_is_never_an_option(spec):
    with pytest.raises(InputError):
        build_request([spec])


PIECES = ["a", "1", " ", "\n", "\\", "#", "-", "-e ", "-f ", "-i ", "--pre", "@", "==", ";", "[", "]", "'", "/", ":"]


@given(st.lists(st.sampled_from([*PIECES, "https://", "file:", ".whl", "#egg=", "%00", "~", "\x0c", "${A}"])))
def test_any_text_is_read_as_single_lines_or_refused(pieces):
    try:
        requirements = read("".join(pieces)).requirements
    except InputError:
        return
    assert all(line.isprintable() and not line.startswith("-") for line in requirements)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_file_as_saved(encoding):
    text = (
        "# café \\\r\nNumPy\u00a0== 1.26 \\ \r\n"
        f"  --hash=sha256:{'ab' * 32} \\\r\n  --hash SHA256:{'CD' * 32}\r\n  # via x\r\n\r\n"
        "jax ; os_name=='posix'\t# why\r\npkg_resources==0.0.0\r\n"
    )
    request = read(text, encoding=encoding)
    assert request.requirements == ["numpy==1.26", 'jax; os_name == "posix"']
    assert request.hashes == {"numpy": ["sha256:" + "ab" * 32, "sha256:" + "cd" * 32]}


@pytest.mark.parametrize(
    "text",
    ["a --hash=sha256:ab", f"a --hash=sha512:{'0' * 128}", f"a\n--hash=sha256:{'0' * 64}", "a\n--require-hashes"],
)
def test_a_hash_that_cannot_be_enforced_is_refused(text):
    with pytest.raises(InputError, match="hash"):
        read(text)


def test_includes_are_relative_to_their_file_and_may_cycle():
    write("p/sub/base.txt", "b\n-r ../requirements.txt\n--constraint=pins.txt")
    write("p/sub/pins.txt", "c<2")
    request = read("a\n-rsub\\base.txt", "p/requirements.txt")
    assert (request.requirements, request.constraints) == (["a", "b"], ["c<2"])


def test_paths_and_urls():
    write("p/setup.py", "")
    wheel = make_wheel("p/dist", "torch", "2.1+cu118")
    request = read(
        f"-e .[dev]\ndist/{wheel.name}\n-e git+https://h.example/x.git@v1#egg=My_X&subdirectory=s\n"
        "y @ git+ssh://git@h.example/y ; os_name == 'nt'\nhttps://h.example/z.zip",
        "p/requirements.txt",
    )
    assert request.requirements == [
        f"-e {uri('p')}[dev]",
        f"torch @ {uri(wheel)}",
        "my-x @ git+https://h.example/x.git@v1#subdirectory=s",
        'y @ git+ssh://git@h.example/y ; os_name == "nt"',
        "https://h.example/z.zip",
    ]


def test_options(monkeypatch):
    monkeypatch.setenv("HOST", "h.example")
    write("p/wheels/x", "")
    text = "-i https://${HOST}/a\n--extra-index https://h.example/b\n-f wheels\n-f gone\n--pre\n--no-binary=x,y\na"
    assert read(text + "\n--only-binary y --prefer-binary", "p/r.txt").sources == Sources(
        index_url="https://${HOST}/a",
        extra_index_urls=["https://h.example/b"],
        find_links=[os.path.abspath("p/wheels")],
        prereleases=True,
        no_binary=["x"],
        only_binary=["y"],
    )


def test_pytorchs_own_index_is_dropped():
    text = (
        "-i https://download.pytorch.org/whl/cpu\n--extra-index-url https://mirror.example/whl/cu118/\n"
        "torch -f https://download.pytorch.org/whl/torch_stable.html"
    )
    assert read(text).sources == Sources()


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("numpy=1.26", "Write numpy==1.26."),
        ("pip install torch", "without the command"),
        ("--extra-indx-url x", "Did you mean --extra-index-url?"),
        ("-r gone.txt", "Cannot read gone.txt"),
        ("-i", "needs a value"),
        ("-i https://${NOT_SET_ANYWHERE}/", "NOT_SET_ANYWHERE is not set"),
        ("six @ file:///croot/six_1/work", "pip list --format=freeze"),
        ("a b https://me:hunter2@h.example/", "a b https://h.example/"),
        pytest.param("a" * 5000, "the limit", id="long"),
    ],
)
def test_error_names_file_line_and_fix(line, said):
    write("inner.txt", f"# first\nok \\\n >1\n{line}")
    with pytest.raises(InputError) as error:
        read("-r inner.txt")
    assert str(error.value).startswith("inner.txt, line 4: ")
    assert said in str(error.value)


def test_other_tools_files_and_huge_ones_are_refused():
    with pytest.raises(InputError, match="Pipenv"):
        read("[packages]\nnumpy = 1\n", "Pipfile")
    with pytest.raises(InputError, match="over 4 MB"):
        read("a\n" * (3 << 20))


def test_uv_project_under_any_name():
    write("lib/setup.py", "")
    write("parts/m/pyproject.toml", '[project]\nname = "member"')
    request = read(
        """[project]
requires-python = ">=3.10"
dependencies = ["torch>=2", "My_Lib[x]", "tool", "member"]
[tool.uv]
constraint-dependencies = ["numpy<2"]
workspace.members = ["parts/*"]
index = [{ name = "pt", url = "https://download.pytorch.org/whl/cu118", explicit = true }]
[tool.uv.sources]
torch = [{ index = "pt", marker = "os_name == 'posix'" }]
my-lib = { path = "lib", editable = true }
tool = { git = "https://h.example/t", tag = "v1" }
member = { workspace = true }
""",
        "pyproject.toml",
    )
    wanted = ["torch>=2", f"-e {uri('lib')}[x]", "tool @ git+https://h.example/t@v1", f"-e {uri('parts/m')}"]
    assert request.requirements == wanted
    assert (request.constraints, request.requires_python, request.sources) == (["numpy<2"], ">=3.10", Sources())
    assert read('[project]\ndependencies = ["a"]', "download (1)").requirements == ["a"]


def test_dynamic_dependencies():
    write("p/deps.in", "a")
    dynamic = '[project]\ndynamic = ["dependencies"]\n'
    named = dynamic + '[tool.setuptools.dynamic]\ndependencies = { file = ["deps.in"] }'
    assert read(named, "p/pyproject.toml").requirements == ["a"]
    with pytest.raises(InputError, match="Only a build"):
        read(dynamic, "p/pyproject.toml")


def test_poetry():
    request = read(
        """[tool.poetry.dependencies]
python = "^3.10"
torch = { version = "~2.1", source = "pt" }
extra = { version = "*", optional = true }
jax = [{ version = "*", python = "<3.11", extras = ["cuda12"] }]
[[tool.poetry.source]]
name = "pt"
url = "https://download.pytorch.org/whl/cu118"
""",
        "pyproject.toml",
    )
    assert request.requirements == ["torch<2.2,>=2.1", 'jax[cuda12]; python_version < "3.11"']
    assert (request.requires_python, request.sources) == ("<4,>=3.10", Sources())


def test_poetrys_constraints():
    wanted = {
        "^1.2.3": ">=1.2.3,<2", "^0.2.3": ">=0.2.3,<0.3", "^0.0.3": ">=0.0.3,<0.0.4", "^0.0": ">=0.0,<0.1",
        "~1": ">=1,<2", "~1.2.3": ">=1.2.3,<1.3", "1.*": "==1.*", ">= 1.2 < 2": ">=1.2,<2", "~=1.2": "~=1.2",
        "~2.7 || ^3.6": ">=3.6,<4",
    }  # fmt: skip
    assert {constraint: specifier(constraint) for constraint in wanted} == wanted


@pytest.mark.parametrize("value", ['[\n  "a=1"]', "[\n  a]"])
def test_error_in_a_project_names_its_line(value):
    with pytest.raises(InputError, match=r"pyproject\.toml.*line 3"):
        read(f"[project]\ndependencies = {value}", "pyproject.toml")


def test_given_nothing():
    write("pyproject.toml", "[tool.ruff]\nline-length = 100")
    assert project_file() is None
    with pytest.raises(InputError, match="Nothing was asked for"):
        build_request([])
    write("requirements.txt", "a")
    assert build_request([]).requirements == ["a"]
    write("pyproject.toml", '[project]\ndependencies = ["b"]')
    assert build_request([]).requirements == ["b"]
    assert build_request(["c"]).requirements == ["c"]


@pytest.mark.parametrize("text", ["2019-03-01", "2019/3/1", "20190301", "2019-03-01T10:00:00Z"])
def test_dates(text):
    assert build_request(["a"], as_of=text).as_of == "2019-03-01"


@pytest.mark.parametrize("text", ["01/02/2019", "2019-02-30", "2019-03", "19-03-01", "", "git"])
def test_doubtful_dates_are_refused(text):
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        build_request(["a"], as_of=text)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_date_of_the_files_last_commit(monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2019-03-01T12:00:00Z")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    write("p/r.txt", "a")
    for args in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m a"):
        subprocess.run(["git", *args.split()], cwd="p", check=True, capture_output=True)
    assert build_request([], ["p/r.txt"], as_of="git").as_of == "2019-03-01"
