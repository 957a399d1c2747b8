"""`ongpu explain` as a user calls it."""

import bz2
import gzip
import json
import lzma
import random
import runpy
from pathlib import Path

import msgspec
import pytest
from support.cli import ongpu
from support.logs import explain_text
from support.places import ROOT
from support.snapshots import healthy

from ongpu._diagnose.logs.files import BLOCK
from ongpu._diagnose.proofs import explain_attempts
from ongpu._jobs.explain import explain_files
from ongpu._model.environment import Environment
from ongpu._model.errors import InputError
from ongpu._model.proof import Attempt, Proof
from ongpu._model.snapshot import CudaAnswer

MISSING = "ImportError: libcudart.so.11.0: cannot open shared object file: No such file or directory"
NO_DEVICE = "RuntimeError: CUDA error: no CUDA-capable device is detected"
LOG = f"starting, café\nloading 'data'\n{MISSING}\ndone\n"


def each_line(form):
    return "".join(form(line) + "\n" for line in LOG.splitlines()).encode()


SAVED = {
    **{name: LOG.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "utf-16, big end first": f"\ufeff{LOG}".encode("utf-16-be"),
    **{packer.__name__: packer.compress(LOG.encode()) for packer in (gzip, bz2, lzma)},
    "gzip cut short": gzip.compress(LOG.encode())[:-6],
    "CRLF": LOG.replace("\n", "\r\n").encode(),
    "CR": LOG.replace("\n", "\r").encode(),
    "progress": LOG.replace("Import", "1%|#\r2%|##\rImport").encode(),
    "zero bytes": b"\0" * 50 + LOG.encode(),
    "json-file": each_line(lambda line: json.dumps({"log": line + "\n", "stream": "stderr", "time": "2026"})),
    "entities": LOG.replace(" ", "&nbsp;").encode(),
    **{
        f"colour {escape!r}": LOG.replace("libcudart", f"{escape}[1;31mlibcudart{escape}[0m").encode()
        for escape in ("\x1b", "\\x1b", "\\u001b", "^[", "#033", "")
    },
}


def explained(data, **options):
    Path("a.log").write_bytes(data)
    return explain_files(["a.log"], **options)


@pytest.mark.parametrize("form", SAVED)
def test_the_answer_is_the_same_however_the_log_was_saved(form):
    (finding,) = explained(SAVED[form]).findings
    assert finding.cause == "cuda-library-missing"
    assert (finding.lines[0].line, finding.lines[0].text) == (3, MISSING)


def test_a_stray_byte_spoils_only_itself():
    (finding,) = explained(b"\xe9 " + f"café {MISSING}\n".encode()).findings
    assert finding.lines[0].text == f"\ufffd café {MISSING}"


def test_a_character_is_whole_across_two_blocks():
    (finding,) = explained(("\n" * (BLOCK - 4) + f"café {MISSING}\n").encode()).findings
    assert finding.lines[0].text == f"café {MISSING}"


def test_a_notebook_is_read_for_its_outputs_only():
    cells = [{"source": [NO_DEVICE], "outputs": []}, {"outputs": [{"ename": "E", "evalue": MISSING, "traceback": []}]}]
    (finding,) = explained(json.dumps({"cells": cells}, indent=1).encode()).findings
    assert (finding.cause, finding.lines[0].file) == ("cuda-library-missing", "a.log, cell 2")


@pytest.mark.parametrize("before_cut", [1, 20, 31, 60, 2990])
def test_a_line_is_found_across_the_blocks_of_a_long_log(before_cut):
    filler = "step 1 loss 0.5\n" * (BLOCK // 8)
    head = filler[: 2 * BLOCK - before_cut - 1] + "\n"
    (finding,) = explained(f"{head}{MISSING}\n{filler}".encode()).findings
    assert [(line.line, line.text) for line in finding.lines] == [(head.count("\n") + 1, MISSING)]


@pytest.mark.parametrize("copies", [1, 64])
def test_a_fault_is_found_deep_among_routine_lines(copies):
    filler = "".join(f"step {step} on cuda:0, error {step % 7}\n" for step in range(80_000))
    (finding,) = explain_text(filler + f"{MISSING}\n" * copies + filler).findings
    assert finding.lines[0].line == 80_001


@pytest.mark.parametrize("data", [b"\x7fELF" + bytes(100), random.Random(0).randbytes(5000), bytes(500)])
def test_a_binary_file_is_refused(data):
    with pytest.raises(InputError, match="binary"):
        explained(data)


def test_stdin_exit_codes_and_an_empty_log():
    fault, empty = ongpu("explain", "--json", stdin=LOG.encode()), ongpu("explain", "-")
    assert (fault.code, fault.causes) == (1, ["cuda-library-missing"])
    assert empty.code == 0
    assert "stdin is empty" in empty.out


def test_an_unknown_failure_shows_its_line_without_control_characters():
    result = ongpu("explain", stdin=b"ok\nKeyError: \x1b]0;title\x07'label\x9b\x08'\n")
    assert result.code == 0
    assert "stdin:2: KeyError: 'label" in result.out
    assert result.out.replace("\n", "").isprintable()


def test_a_cause_in_another_file_settles_a_vague_message():
    Path("job.log").write_text(NO_DEVICE)
    Path("dmesg.log").write_text("[  912.100200] NVRM: Xid (PCI:0000:01:00): 79, GPU has fallen off the bus.")
    vague = explain_files(["job.log"])
    assert 1 < len(vague.findings) <= 4
    assert {one.confidence for one in vague.findings} == {"possible"}
    assert vague.decide.command == "ongpu doctor"
    settled = explain_files(["job.log", "dmesg.log"])
    assert ([one.cause for one in settled.findings], settled.decide) == (["gpu-lost"], None)


def test_the_machine_confirms_a_candidate():
    snapshot = healthy(variables={"CUDA_VISIBLE_DEVICES": ""}, cuda=CudaAnswer(status=100))
    Path("m.json").write_bytes(msgspec.json.encode(snapshot))
    (finding,) = explained(NO_DEVICE.encode(), machine_file="m.json").findings
    assert finding.cause == "gpu-hidden"
    assert finding.confidence != "possible"
    assert finding.lines[0].text == NO_DEVICE


def test_a_healthy_machine_rules_candidates_out():
    explanation = explain_text(NO_DEVICE, healthy())
    assert not {"no-gpu", "driver-not-loaded"} & {one.cause for one in explanation.findings}
    assert any("healthy now" in remark for remark in explanation.remarks)


@pytest.mark.parametrize(("gpu", "cause"), [("GTX 780", "gpu-too-old"), ("RTX 5090", "gpu-too-new")])
def test_a_named_gpu_decides_from_the_option_or_the_log(gpu, cause):
    message = "CUDA error: no kernel image is available for execution on the device"
    assert explained(message.encode(), gpus=[gpu]).findings[0].cause == cause
    assert explain_text(f"GPU 0: NVIDIA GeForce {gpu}\n{message}").findings[0].cause == cause


def test_pages_near_misses_and_a_file_of_the_same_name():
    assert ongpu("explain", "GPU_LOST", "--json").json["cause"] == "gpu-lost"
    assert "gpu-lost" in ongpu("explain", "--list").out
    with pytest.raises(InputError, match="Did you mean gpu-lost"):
        explain_files(["gpu-lots"])
    Path("gpu-lost").write_text(LOG)
    assert ongpu("explain", "gpu-lost", "--json").causes == ["cuda-library-missing"]


@pytest.mark.parametrize(("printed", "cause"), [(MISSING, "cuda-library-missing"), ("KeyError: 1", "proof-failed")])
def test_a_failed_proof_is_explained_by_its_output(printed, cause):
    attempt = Attempt(proof=Proof(framework="torch", ok=False, detail="it crashed", output=[printed]), broken=True)
    environment = Environment(executable="/e/python", python="3.12", kind="venv", prefix="/e", base_prefix="/", site="")
    found = explain_attempts([attempt], [], environment, Path.cwd(), on_cpu=False, diagnosis=None)
    assert [one.cause for one in found] == [cause]


def test_the_page_of_causes_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "make_causes_page.py"))
    assert script["PAGE"].read_text("utf-8") == script["page_text"](), "run scripts/make_causes_page.py"
