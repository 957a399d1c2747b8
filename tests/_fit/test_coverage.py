"""The shapes are those of real libraries: each pair is a number of fat binaries and their targets, `p` for PTX."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ongpu._fit.coverage import coverage_of
from ongpu._fit.targets import runs
from ongpu._model.binary import Code, CodeGroup
from ongpu._model.coverage import Coverage


def code(*shapes, section=".nv_fatbin"):
    def group(count, text):
        sass = tuple(target for target in text.split() if target[0] != "p")
        ptx = tuple(target[1:] for target in text.split() if target[0] == "p")
        return CodeGroup(section=section, count=count, sass=sass, ptx=ptx, ptx_version="8.5" if ptx else None)

    return tuple(group(*shape) for shape in shapes)


def verdict(groups, capability):
    return runs(coverage_of(Code(groups)), capability)


@pytest.mark.parametrize(
    ("sass", "served", "not_served"),
    [
        ("86", "8.6 8.9", "8.0 8.7 9.0 7.5"),
        ("52", "5.2", "5.0 5.3 6.0"),
        ("60", "6.0 6.1", "6.2 7.0"),
        ("87", "8.7", "8.9"),
        ("90a", "9.0", "10.0"),
        ("100", "10.0 10.3", "10.1 11.0 12.0"),
        ("100a", "10.0", "10.3"),
        ("100f", "10.0 10.3 10.7", "10.1 11.0 12.0"),
        ("101", "10.1 11.0", "10.3"),
        ("103f", "10.3 10.7", "10.0"),
        ("110", "10.1 11.0", "12.0"),
        ("120f", "12.0 12.1", "10.0"),
        ("121f", "12.1", "12.0"),
    ],
)
def test_sass_stays_within_its_generation(sass, served, not_served):
    assert {runs(Coverage((sass,)), gpu) for gpu in served.split()} == {"native"}
    assert {runs(Coverage((sass,)), gpu) for gpu in not_served.split()} == {"no"}


@pytest.mark.parametrize(
    ("ptx", "served", "not_served"),
    [("75", "7.5 8.7 9.0 12.1", "7.0"), ("90a", "9.0", "10.0"), ("100f", "10.0 10.3", "11.0 12.0")],
)
def test_plain_ptx_reaches_every_later_gpu(ptx, served, not_served):
    assert {runs(Coverage(ptx=(ptx,)), gpu) for gpu in served.split()} == {"jit"}
    assert {runs(Coverage(ptx=(ptx,)), gpu) for gpu in not_served.split()} == {"no"}


def test_orin_runs_the_code_of_arm_servers_from_cuda_13_2():
    verdicts = [runs(Coverage(("80",)), "8.7", cuda=cuda) for cuda in (None, "12", "12.9", "13.0", "13.2", "13")]
    assert verdicts == ["no", "no", "no", "no", "native", "native"]
    assert runs(Coverage(("89",)), "8.7", cuda="13.2") == "no"


def test_torchs_strays_are_left_out():
    plain = "75 80 86 90 100 120"
    torch = code((414, plain), (60, f"{plain} 100a 103f"), (1, f"{plain} 89 90a 120a 121a"))
    assert str(coverage_of(Code(torch))) == "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120, no PTX"


@pytest.mark.parametrize(
    ("groups", "capability"),
    [
        (code((400, "70 80 90"), (1, "70 80 90 120a")), "12.0"),
        (code((300, "70 80 90"), (100, "70 80 90 100a")), "10.0"),
        (code((400, "70 80 90"), (3, "70 80 90 p90")), "12.0"),
        (code((400, "80 90"), (25, "75 80 90")), "7.5"),
        (code((20, "90"), (1, "75 90")), "7.5"),
        (code((20, "90"), (1, "75")), "7.5"),
        (code((1, "75 90"), (1, "80 90")), "7.5"),
        (code((105, "75 80 90")) + code((34, "70 80 90"), section=".rodata"), "7.0"),
    ],
)
def test_a_few_matches_are_not_coverage(groups, capability):
    assert verdict(groups, capability) == "no"


def test_cublaslt_supports_its_oldest_target_with_few_kernels():
    tuned = code((1154, "100"), (868, "120f 90a"), (272, "90a"), (225, "80 89 90a 120f"), (81, "80 90 100 120"))
    general = code((74, "50 60 70 80 90 100 120 p120"), (35, "70 75 80 90 100 120"), (18, "100 120 p120"))
    verdicts = [verdict(tuned + general, gpu) for gpu in ("3.7", "5.0", "6.1", "7.5", "12.1", "13.0")]
    assert verdicts == ["no", "native", "native", "native", "native", "jit"]


def test_kernels_kept_apart_by_generation_are_compared_by_number():
    cufft = code((7189, "p75"), (420, "100"), (309, "75"), (1, "52"))
    assert [verdict(cufft, gpu) for gpu in ("5.2", "7.5", "9.0", "10.0")] == ["no", "native", "jit", "native"]


def test_kernels_outside_the_main_section_count():
    tensorflow = code((244, "60 70 80 89 90 p90")) + code((1149, "60 70 80 89 p90"), section=".rodata")
    assert [verdict(tensorflow, gpu) for gpu in ("8.9", "9.0")] == ["native", "jit"]


def test_a_link_stub_is_not_code():
    stub = CodeGroup(sass=("52",), has_kernels=False)
    assert coverage_of(Code((stub, *code((1, "80 p80"))))) == Coverage(("80",), ("80",), "8.5")
    assert str(coverage_of(Code((stub,)))) == "no GPU code"


TARGETS = st.sampled_from(["50", "61", "75", "80", "87", "90", "90a", "100f", "120", "p75", "p90a", "p120f"])
SHAPES = st.tuples(st.integers(1, 500), st.lists(TARGETS, min_size=1, unique=True).map(" ".join))


@given(SHAPES)
def test_alike_fat_binaries_cover_all_their_targets(shape):
    (group,) = code(shape)
    coverage = coverage_of(Code((group,)))
    assert (set(coverage.sass), set(coverage.ptx)) == (set(group.sass), set(group.ptx))


@given(st.lists(SHAPES, min_size=1, max_size=6))
def test_coverage_is_real_and_ignores_order(shapes):
    whole = Code(code(*shapes))
    coverage = coverage_of(whole)
    assert coverage.has_code
    assert set(coverage.sass) <= set(whole.counts("sass"))
    assert set(coverage.ptx) <= set(whole.counts("ptx"))
    assert coverage == coverage_of(Code(whole.groups[::-1]))


@pytest.mark.parametrize(
    ("shapes", "oldest"),
    [
        (
            [(1119, "100"), (864, "90 120"), (223, "80 89 90 120"), (74, "50 60 70 80 90 100 120")],
            "5.0",
        ),  # cuBLASLt 12.8
        ([(265, "80 90"), (60, "70"), (28, "75"), (50, "90"), (31, "35 50 60 70 75 80 90")], "3.5"),  # cuDNN 8.7
    ],
)
def test_a_tuned_librarys_few_general_kernels_decide(shapes, oldest):
    assert [verdict(code(*shapes), gpu) for gpu in ("3.0", oldest, "7.5")] == ["no", "native", "native"]


def test_linked_in_code_for_an_older_gpu_is_not_support():
    torch = code((221, "37 50 60 70 75 80 86"), (50, "35 50 60 70 75 80 86"))
    assert [verdict(torch, gpu) for gpu in ("3.5", "3.7")] == ["no", "native"]
