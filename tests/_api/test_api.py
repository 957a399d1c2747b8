"""The Python API gives what the command line does."""

import datetime
import pickle
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import stacks
from support.binaries import library_with_code
from support.cli import ongpu as command
from support.places import ROOT, TESTS
from support.upping import isolate, python, site, tool

import ongpu

MACHINES = TESTS / "fixtures" / "machines"
H200 = MACHINES / "h200-environment.json"
LOG = "RuntimeError: CUDA error: out of memory\n"
OLD_CARD = {"gpu": "GTX 1080", "driver": 580}
OLD_CARD_FLAGS = ["--gpu", "GTX 1080", "--driver", "580"]


def test_importing_loads_nothing_else():
    code = "import sys; before = set(sys.modules); import ongpu; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["ongpu"]


def test_each_public_name_is_there_and_documented():
    manual = (ROOT / "docs/api.md").read_text()
    for name in set(ongpu.__all__) - {"__version__"}:
        assert getattr(ongpu, name).__doc__
        assert f"`{name}" in manual


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        (lambda: ongpu.doctor("torch", machine=H200), ["doctor", "torch", "--machine", H200]),
        (lambda: ongpu.doctor(machine=H200), ["doctor", "--machine", H200]),
        (lambda: ongpu.plan("tensorflow", **OLD_CARD), ["plan", "tensorflow", *OLD_CARD_FLAGS]),
        (lambda: ongpu.plan("jax", gpu=["610M", "h100"]), ["plan", "jax", "--gpu", "610M", "--gpu", "h100"]),
        (lambda: ongpu.explain(Path("job.log")), ["explain", "job.log"]),
        (lambda: ongpu.explain("job.log", machine=H200), ["explain", "job.log", "--machine", H200]),
        (lambda: ongpu.inspect(Path("libk.so"), **OLD_CARD), ["inspect", "libk.so", *OLD_CARD_FLAGS]),
        (lambda: ongpu.verify("driver"), ["verify", "driver", "--python", sys.executable]),
    ],
)
def test_a_result_is_the_commands_json_and_exit_code(call, arguments, capfd):
    Path("job.log").write_text(LOG)
    library_with_code(Path("libk.so"), ["86"])
    with ThreadPoolExecutor(1) as off_the_main_thread:
        result = off_the_main_thread.submit(call).result()
    assert capfd.readouterr() == ("", "")
    printed = command(*arguments, "--json")
    assert (result.to_dict(), bool(result)) == (printed.json, printed.code == 0)
    assert pickle.loads(pickle.dumps(result)) == result
    assert repr(result).splitlines()[0] == command(*arguments).out.splitlines()[0]


def test_up_installs_and_reports_progress(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path / "uv-cache")
    tool("wheels", "1.0")
    said = []
    outcome = ongpu.up("tool", env=Path("env"), find_links="wheels", offline=True, progress=said.append, **OLD_CARD)
    assert outcome
    assert outcome.changes.install == ["tool"]
    assert python("import tool; tool.main()", "env") == "1.0"
    assert "Resolving" in said


def test_a_snapshot_serves_as_a_machine_and_as_its_file(monkeypatch):
    for name, value in stacks.card("6.1").items():
        monkeypatch.setenv(name, value)
    snapshot = ongpu.snapshot()
    Path("saved.json").write_text(snapshot.to_json())
    plan = ongpu.plan("torch", machine=snapshot, as_of=datetime.date(2025, 7, 1), vendor_index=False)
    assert plan.packages[0].version == "2.7.1"
    assert ongpu.doctor(machine=snapshot) == ongpu.doctor(machine="saved.json")
    assert "capability 6.1" in repr(snapshot)


def test_text_and_exceptions_are_explained_alike():
    try:
        raise RuntimeError(LOG)
    except RuntimeError as error:
        results = [ongpu.explain(LOG), ongpu.explain(error), ongpu.explain()]
    assert [result.findings[0].cause for result in results] == ["gpu-out-of-memory"] * 3


def test_in_a_notebook_a_logs_text_stays_text():
    html = ongpu.explain(f"<script>alert(1)</script> \x1b]0;x\x07 {LOG}")._repr_html_()
    assert "&lt;script&gt;" in html
    assert not {"\x1b", "\x07"} & set(html)
    assert "<script" not in html


@pytest.mark.parametrize(
    "call",
    [
        lambda: ongpu.explain("mistyped.log"),
        lambda: ongpu.explain("driver-too-old"),
        lambda: ongpu.plan("torch", python=3.10),
        lambda: ongpu.plan("torch", gpu="no such card"),
        lambda: ongpu.doctor(["torch"]),
        ongpu.inspect,
        lambda: ongpu.up("torch", locked=True, upgrade=True),
        lambda: ongpu.verify(timeout=0),
    ],
)
def test_a_bad_call_raises_with_the_next_step(call):
    with pytest.raises(ongpu.InputError) as raised:
        call()
    assert raised.value.next_step
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


@pytest.fixture
def script(monkeypatch, tmp_path):
    """Runs code in an environment that has ongpu, a torch for current cards and a JAX with no GPU plugin."""
    stacks.empty_environment(monkeypatch, tmp_path)
    stacks.install(stacks.torch(), stacks.plain("jax", "0.6.0"), stacks.plain("jaxlib", "0.6.0"))
    (site() / "tool.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")

    def run(code, variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return python(f"import ongpu, os\n{code}\nprint('started')")

    return run


def test_require_gpu_judges_what_the_script_imports(script):
    assert script("ongpu.require_gpu()\nimport torch", stacks.card()) == "started"
    assert "[cpu-only-build]" in script("ongpu.require_gpu()\nimport jax", {})
    assert "[cpu-only-build]" in script("ongpu.require_gpu()", {})


def test_require_gpu_raises_with_the_root_cause_and_its_fix(script):
    error = script("os.environ['CUDA_VISIBLE_DEVICES'] = ''\nongpu.require_gpu('torch')", stacks.card())
    assert "ongpu.GpuError" in error
    assert "unset CUDA_VISIBLE_DEVICES" in error
    assert "[gpu-too-old]" in script("ongpu.require_gpu('torch')", stacks.card("6.1"))


def test_require_gpu_proves_on_request(script):
    assert "[proof-failed]" in script("ongpu.require_gpu('torch', prove=True)", stacks.card())


def test_require_gpu_knows_that_a_late_library_path_does_not_help(script):
    variables = stacks.card()
    late = f"os.environ['LD_LIBRARY_PATH'] = {variables.pop('LD_LIBRARY_PATH')!r}"
    assert "ongpu.GpuError" in script(f"{late}\nongpu.require_gpu('torch')", variables)
