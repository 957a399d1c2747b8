"""What must hold of the shipped catalog, whenever it is regenerated."""

import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from support.cli import ongpu

from ongpu._catalog import cuda
from ongpu._catalog.releases import read_listing, shipped_folder
from ongpu._fit.targets import runs
from ongpu._jobs.catalog import catalogued
from ongpu._model.versions import version_key
from ongpu._packages.known.torch.builds import variants


def releases(name):
    return read_listing(shipped_folder(), name).releases


@pytest.mark.parametrize("name", catalogued())
def test_rows_are_ordered_dated_and_read(name):
    rows = releases(name)
    assert [Version(row.version) for row in rows] == sorted((Version(row.version) for row in rows), reverse=True)
    for row in rows:
        assert row.uploaded
        assert row.pythons
        assert row.evidence != "metadata" or row.platform.startswith("windows")
        assert all(Requirement(line) for lines in row.requires.values() for line in lines)


@pytest.mark.parametrize("name", [name for name in catalogued() if "cublas" in name or "cudnn" in name])
def test_nvidias_libraries_serve_the_mainstream_gpus(name):
    for row in releases(name):
        for gpu in ("7.5", "8.6") if row.platform == "linux-x86_64" else ():
            assert row.code
            assert {runs(code, gpu) for code in row.code.values()} == {"native"}, (row.version, gpu)


def test_cudnn_dropped_pascal_in_9_11():
    for row in (row for row in releases("nvidia-cudnn-cu12") if row.platform == "linux-x86_64"):
        assert all(runs(code, "6.1") == "native" for code in row.code.values()) == (version_key(row.version) < (9, 11))


def test_rows_that_no_binary_gave_carry_their_source():
    assert all(row.source for row in (*variants(), *cuda.releases()))
    assert all(cuda.knows(row.cuda, f"{sass[:-1]}.{sass[-1]}") for row in variants() for sass in row.sass["x86_64"])


def test_show_gives_the_date_and_refuses_an_unknown_name():
    assert ongpu("catalog", "show", "--json").json["date"] >= "2026-12-25"
    assert ongpu("catalog", "show", "tornado").code == 2
