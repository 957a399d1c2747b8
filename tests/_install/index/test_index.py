import base64
import gzip
import json
import random
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.web import forget_settings, publish, serve
from support.wheels import make_wheel

from ongpu._install.index.client import download, list_wheels, open_wheel, reachable
from ongpu._install.index.listings import WheelLink
from ongpu._model.errors import OngpuError, Unreachable
from ongpu._model.plan import Sources
from ongpu._system import progress

BIG = random.Random(0).randbytes(3 << 20)


@pytest.fixture
def server(monkeypatch, tmp_path):
    forget_settings(monkeypatch, tmp_path)
    with serve() as running:
        monkeypatch.setenv("PIP_INDEX_URL", f"{running.url}/simple")
        yield running


def names(project, **sources):
    return [link.filename for link in list_wheels(project, Sources(**sources))]


def test_json_listing(server):
    wheel = {"filename": "a_b-1-py3-none-any.whl", "url": "../../f/a.whl", "hashes": {"sha256": "ab"}, "size": 7}
    wheel |= {"upload-time": "2024-01-02T03:04:05Z", "yanked": "broken", "requires-python": ">=3.9"}
    server.pages["/simple/a-b/"] = json.dumps({"files": [wheel, {"filename": "a_b-1.tar.gz", "url": "x"}]}).encode()
    assert list_wheels("A.B", Sources()) == [
        WheelLink(filename=wheel["filename"], url=f"{server.url}/f/a.whl", size=7, uploaded=wheel["upload-time"],
                  yanked=True, requires_python=">=3.9", sha256="ab")
    ]  # fmt: skip


def test_html_listing_after_a_redirect(server):
    server.pages["/simple/a/"] = "/moved/a/"
    server.pages["/moved/a/"] = (
        b'<A HREF="a-1%2Bcu126-py3-none-any.whl#sha256=ab" data-requires-python="&gt;=3.9" data-yanked>x</A>'
        b'<a href="file:///a-2-py3-none-any.whl">local</a>'
    )
    [link] = list_wheels("a", Sources())
    assert link.filename == "a-1+cu126-py3-none-any.whl"
    assert link.url == f"{server.url}/moved/a/a-1%2Bcu126-py3-none-any.whl"
    assert (link.sha256, link.requires_python, link.yanked) == ("ab", ">=3.9", True)


def test_unknown_project_is_not_an_unreachable_index(server):
    assert names("a") == []
    server.faults += [503] * 3
    with pytest.raises(Unreachable, match="HTTP 503"):
        names("a")
    server.pages["/simple/a/"] = b'{"error": 1}'
    with pytest.raises(Unreachable, match="not a list of packages"):
        names("a")


def test_passing_faults_are_retried(server):
    publish(server, make_wheel(".", "a"))
    server.faults += [502, "cut"]
    assert names("a") == ["a-1.0-py3-none-any.whl"]


def test_offline_reads_only_local_places(server, monkeypatch):
    publish(server, make_wheel("remote", "a", "3"))
    make_wheel("my wheels", "a", "1"), make_wheel("my wheels", "ab", "1"), make_wheel("index/a", "a", "2")
    Path("index/a/index.html").write_text('<a href="a-2-py3-none-any.whl">a</a>')
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "index missing")
    assert [name[2] for name in names("a", offline=True, find_links=["my wheels"])] == ["2", "1"]
    assert not reachable(f"{server.url}/simple/a/", Sources(offline=True))
    assert server.seen == []
    assert [name[2] for name in names("a", find_links=["my wheels"])] == ["2", "3", "1"]
    assert reachable(f"{server.url}/simple/a/", Sources())
    assert not reachable(f"{server.url}/simple/b/", Sources())


def test_login_goes_to_its_own_server_only(server, monkeypatch):
    wheel = make_wheel(".", "a")
    publish(server, wheel)
    server.login = "me:p@ss"
    monkeypatch.setenv("PIP_INDEX_URL", server.url.replace("//", "//me:p%40ss@") + "/simple")
    with serve() as storage:
        publish(storage, wheel)
        server.pages[f"/files/{wheel.name}"] = f"{storage.url}/files/{wheel.name}"
        [link] = list_wheels("a", Sources())
        assert "@" not in link.url
        assert "a/__init__.py" in open_wheel(link, Sources()).namelist()
        assert {login for _, login in storage.seen} == {None}


def test_wrong_login_is_not_shown_and_netrc_serves(server, monkeypatch):
    publish(server, make_wheel(".", "a"))
    server.login = "me:right"
    with pytest.raises(Unreachable, match="401") as refusal:
        names("a", index_url=server.url.replace("//", "//me:hunter2@") + "/simple")
    assert "hunter2" not in str(refusal.value)
    Path(".netrc").write_text("machine 127.0.0.1 login me password right\n")
    assert len(names("a")) == 1


@pytest.mark.parametrize("ranges", [True, False])
def test_members_are_read_from_a_server(server, ranges):
    publish(server, make_wheel(".", "a", files={"first": BIG[::-1], "big.so": BIG}))
    server.ranges = ranges
    with open_wheel(list_wheels("a", Sources())[0], Sources()) as wheel:
        before = len(server.seen)
        assert b"Name: a" in wheel.read("a-1.0.dist-info/METADATA")
        with wheel.open("big.so") as member:
            assert b"".join(iter(lambda: member.read(8192), b"")) == BIG
    assert len(server.seen) - before == (1 if ranges else 0)


def test_broken_download_resumes_where_it_stopped(server):
    publish(server, make_wheel(".", "a", files={"big.so": BIG}))
    with open_wheel(list_wheels("a", Sources())[0], Sources()) as wheel:
        server.faults += ["cut"] * 2
        assert wheel.read("big.so") == BIG
    assert server.offsets[-3] < server.offsets[-2] < server.offsets[-1]


def test_damaged_wheel(server):
    server.pages["/a.whl"] = b"<html>Log in to the guest network</html>"
    with pytest.raises(OngpuError, match="is not a wheel"):
        open_wheel(WheelLink(filename="a.whl", url=f"{server.url}/a.whl"), Sources())


def test_a_page_is_unpacked_up_to_the_limit(server):
    server.pages["/simple/a/"] = gzip.compress(b'<a href="a-1-py3-none-any.whl">a</a>')
    assert names("a") == ["a-1-py3-none-any.whl"]
    server.pages["/simple/a/"] = gzip.compress(bytes(1 << 20)) * 129
    with pytest.raises(Unreachable, match="over 128 MB"):
        names("a")


def test_a_download_is_kept_as_sent_and_counted(server, monkeypatch):
    bars = []
    monkeypatch.setattr(progress, "_display", SimpleNamespace(showing=lambda bar: nullcontext(bars.append(bar))))
    packed = server.pages["/a.tar.gz"] = gzip.compress(BIG, 1)
    server.faults.append("cut")
    download(WheelLink(filename="a.tar.gz", url=f"{server.url}/a.tar.gz"), Sources(), Path("got"))
    assert Path("got").read_bytes() == packed
    assert (bars[-1].done, bars[-1].total) == (len(packed), len(packed))


@pytest.mark.parametrize(("place", "words"), [("/simple/a/", "redirects over"), ("file:///a", "malformed")])
def test_a_redirect_that_leads_nowhere(server, place, words):
    server.pages["/simple/a/"] = place
    with pytest.raises(Unreachable, match=words):
        names("a")


def test_the_proxy_gets_its_login_and_no_proxy_goes_round_it(server, monkeypatch):
    publish(server, make_wheel(".", "a"))
    with serve() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("http://", "me:p%40ss@"))
        assert names("a") == []
        assert proxy.proxy_logins == ["Basic " + base64.b64encode(b"me:p@ss").decode()]
        for direct in ("*", "other.example, 127.0.0.1", server.url.removeprefix("http://")):
            monkeypatch.setenv("NO_PROXY", direct)
            assert len(names("a")) == 1
    assert set(server.proxy_logins) == {None}


def test_a_closed_port_is_named_in_the_systems_words(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(Unreachable, match=r"/simple/a/: Connection refused\."):
        names("a")
