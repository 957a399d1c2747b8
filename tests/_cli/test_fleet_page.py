"""The page of `--html`, in a real browser."""

import re

import pytest
from support.browser import chromium
from support.cli import ongpu
from support.fleets import mixed, node, save

pytestmark = pytest.mark.system

SHOWN, GROUPS, FINDINGS = "#map button:enabled", "tbody td:first-child", "h3 small"


@pytest.fixture(scope="module")
def page():
    with chromium() as page:
        yield page


def show(page, nodes, **looks):
    ongpu("fleet", "report", save("nodes", nodes), "--html", "fleet.html")
    page.open("fleet.html", **looks)


def causes(page):
    return [text.partition(",")[0] for text in page.texts(FINDINGS)]


def test_the_filters_narrow_the_map_the_groups_and_the_findings(page):
    show(page, mixed(1000))
    assert (len(page.texts(SHOWN)), len(page.texts(GROUPS)), len(causes(page))) == (1000, 7, 4)
    page.click("[value=fault]")
    assert (len(page.texts(SHOWN)), causes(page)) == (8, ["gpu-lost", "driver-version-mismatch"])
    page.click("[value=warning]")
    assert page.texts(GROUPS) == ["4 at fault", "4 at fault", "8 with a warning"]
    page.type("[name=search]", "GPU0009")
    assert (page.texts(SHOWN), causes(page)) == (["gpu00092", "gpu00093"], ["pcie-link-slow"])
    for choice, typed, count in (("driver", "535", 4), ("gpus", "4", 160), ("cause", "gpu-lost", 4)):
        page.click("[type=reset]")
        page.type(f"[name={choice}]", typed)
        assert (page.texts("output"), len(page.texts(GROUPS))) == ([f"{count} of 1000 shown"], 1)
    page.click("[type=reset]")
    page.click("#map .fault")
    assert page.texts("#chosen")[0].startswith("gpu00059: at fault; 7 x NVIDIA H200")
    assert causes(page) == ["gpu-lost"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_names_stay_text_and_the_page_stands_alone(page, scheme):
    names = ['"><img src=x onerror=alert(1)>', "<script>alert(1)", "a&amp;b" * 20]
    show(page, {name: node(error=803) for name in names}, scheme=scheme, width=400)
    assert page.texts(SHOWN) == names
    page.click(SHOWN)
    assert page.texts("#chosen")[0].startswith(names[0])
    assert page.value("[document.images.length, document.scripts.length]") == [0, 1]
    assert len(page.seen("Network.requestWillBeSent")) == 1
    assert page.seen("Log.entryAdded") + page.seen("Runtime.exceptionThrown") == []
    assert page.value("document.documentElement.scrollWidth") <= 400
    red = int(re.search(r"\d+", page.value("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red < 128) == (scheme == "dark")
