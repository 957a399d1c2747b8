import io
import os
import platform
import stat
import tarfile
import zipfile
from pathlib import Path

import pytest
from support.binaries import library_bytes
from support.cli import ongpu

from ongpu._install.toolkit.user_cuda import provide
from ongpu._model.errors import InputError, OngpuError
from ongpu._model.plan import ManualPart, Request

HERE = platform.machine()
pytestmark = pytest.mark.skipif(HERE not in ("x86_64", "aarch64"), reason="the made-up libraries are for these two")


def library(soname, machine=HERE):
    return library_bytes(soname=soname, machine=machine)


def folder(name, files):
    for path, content in files.items():
        Path(name, path).parent.mkdir(parents=True, exist_ok=True)
        Path(name, path).write_bytes(content)
    return str(Path(name).absolute())


def archive(name, members):
    """Bytes make a file, text a symbolic link, and a pair a tar member of that type and target."""
    if name.endswith(".zip"):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as zipped:
            for path, content in members.items():
                info = zipfile.ZipInfo(path)
                info.external_attr = (stat.S_IFLNK if isinstance(content, str) else stat.S_IFREG) << 16
                zipped.writestr(info, content)
        return name
    with tarfile.open(name, "w:xz" if name.endswith(".xz") else "w:gz") as tar:
        for path, content in members.items():
            info = tarfile.TarInfo(path)
            if isinstance(content, bytes):
                info.size = len(content)
            else:
                info.type, info.linkname = (tarfile.SYMTYPE, content) if isinstance(content, str) else content
            tar.addfile(info, io.BytesIO(content) if info.size else None)
    return name


def provided(needed, **given):
    manual = [
        ManualPart(part=part, version=number, file=f"{part}.tgz", where="NVIDIA") for part, number in needed.items()
    ]
    return provide(manual, Request(**given), Path("own").absolute(), lambda _: None)


def toolkit(version="7.0", machine=HERE, **more):
    return folder("cuda", {f"lib64/libcudart.so.{version}.28": library(f"libcudart.so.{version}", machine), **more})


def opens(result, name):
    return any((one / name).is_file() for one in result.library_folders)


@pytest.mark.parametrize("name", ["cudnn.tgz", "cudnn.tar.xz", "cudnn.zip", "cudnn.solitairetheme8"])
def test_cudnn_2_and_a_toolkit_get_the_links_they_lack_in_our_own_folder(name):
    members = {"v2/libcudnn.so.6.5.48": library("libcudnn.so.6.5"), "v2/libcudnn.so": "libcudnn.so.6.5.48"}
    home = toolkit()
    for _ in range(2):
        result = provided({"cuda": "7.0", "cudnn": "2"}, cuda_home=home, cudnn=archive(name, members))
        assert opens(result, "libcudnn.so.6.5")
        assert opens(result, "libcudart.so.7.0")
    assert os.readlink(result.library_folders[0] / "libcudnn.so") == "libcudnn.so.6.5.48"
    assert result.variables["CUDA_HOME"] == home
    assert os.listdir("cuda/lib64") == ["libcudart.so.7.0.28"]


def test_cudnn_that_was_copied_into_the_toolkit_serves():
    home = toolkit(**{"lib64/libcudnn.so.6.5.48": library("libcudnn.so.6.5")})
    assert opens(provided({"cuda": "7.0", "cudnn": "2"}, cuda_home=home), "libcudnn.so.6.5")


@pytest.mark.parametrize(
    ("file", "soname", "needed", "found"),
    [
        ("7.0.64", "7.0", "7", "cuDNN 3"),
        ("7.0.5", "7", "3", "cuDNN 7.0.5"),
        ("5.0.5", "5", "5.1", "cuDNN 5.0.5"),
        ("7.1.4", "7", "7.0", "cuDNN 7.1.4"),
        ("6.5", "4", "2", "cuDNN 4"),
        ("7", "7", "7.4", "cuDNN 7.2"),
    ],
)
def test_another_cudnn_is_refused_with_both_versions(file, soname, needed, found):
    header = b"#define CUDNN_MAJOR 7\n#define CUDNN_MINOR 2\n"
    given = folder(
        "got", {f"cuda/lib64/libcudnn.so.{file}": library(f"libcudnn.so.{soname}"), "cuda/include/cudnn.h": header}
    )
    with pytest.raises(InputError, match=rf"holds {found} .* needs cuDNN {needed}\."):
        provided({"cudnn": needed}, cudnn=given)


def test_the_library_outranks_version_txt():
    with pytest.raises(InputError, match=r"holds CUDA 7\.5 .* needs CUDA 7\.0"):
        provided({"cuda": "7.0"}, cuda_home=toolkit("7.5", **{"version.txt": b"CUDA Version 7.0.28"}))


def test_version_json_tells_what_a_soname_does_not():
    files = {
        "lib64/libcudart.so.11.0": library("libcudart.so.11.0"),
        "version.json": b'{"cuda": {"version": "11.4.1"}}',
    }
    assert opens(provided({"cuda": "11.2"}, cuda_home=folder("cuda", files)), "libcudart.so.11.0")


def test_another_processor_is_refused():
    other = "aarch64" if HERE == "x86_64" else "x86_64"
    with pytest.raises(InputError, match=f"for {other}, .* on {HERE}"):
        provided({"cuda": "7.0"}, cuda_home=toolkit(machine=other))


def test_every_part_that_was_not_given_is_named():
    with pytest.raises(InputError, match=r"CUDA 7\.0 and cuDNN 2.*cuda\.tgz.*--cuda-home.*cudnn\.tgz.*--cudnn"):
        provided({"cuda": "7.0", "cudnn": "2", "wheel": "0.6.0"})


@pytest.mark.parametrize(
    ("name", "members"),
    [
        ("a.tgz", {"../../../out": b"x"}),
        ("a.zip", {"..\\..\\..\\out": b"x"}),
        ("a.tgz", {"chain": "d/top/..", "d/top": ".."}),
        ("a.tgz", {"link": "/"}),
        ("a.tgz", {"up": "../../..", "up/out": b"x"}),
        ("a.zip", {"up": "../../.."}),
        ("a.tgz", {"d/top": "..", "chain": "d/top/.."}),
        ("a.tgz", {"here": ".", "here/up": ".."}),
        ("a.tgz", {"hard": (tarfile.LNKTYPE, "../../../a.tgz")}),
        ("a.tgz", {"pipe": (tarfile.FIFOTYPE, "")}),
    ],
)
def test_an_unsafe_archive_leaves_nothing(name, members):
    with pytest.raises(InputError, match="so it is not used"):
        provided({"cudnn": "2"}, cudnn=archive(name, {"libcudnn.so.6.5": library("libcudnn.so.6.5"), **members}))
    assert sorted(map(str, Path().rglob("*"))) == [name, "own"]


def test_an_absolute_path_is_unpacked_inside():
    given = archive("a.tgz", {"/libcudnn.so.6.5": library("libcudnn.so.6.5"), f"{Path.cwd()}/out": b"x"})
    assert opens(provided({"cudnn": "2"}, cudnn=given), "libcudnn.so.6.5")
    assert not Path("out").exists()


def test_a_python_without_the_filter_is_named(monkeypatch):
    monkeypatch.delattr(tarfile, "data_filter")
    with pytest.raises(OngpuError, match=r"cannot unpack a\.tgz safely.*3\.11\.4"):
        provided({"cudnn": "2"}, cudnn=archive("a.tgz", {"a": b"x"}))


def test_a_bomb_is_refused_before_it_is_written():
    info = tarfile.TarInfo("huge")
    info.size = 1 << 32
    Path("a.tar").write_bytes(info.tobuf())
    with pytest.raises(InputError, match="the limit"):
        provided({"cudnn": "2"}, cudnn="a.tar")


def test_a_broken_download_is_named():
    whole = Path(archive("a.tgz", {"libcudnn.so.6.5": os.urandom(50_000)})).read_bytes()
    for content, words in [(whole[:20_000], "cut short"), (b"<!DOCTYPE html>", "web page"), (b"", "is not a")]:
        Path("a.tgz").write_bytes(content)
        with pytest.raises(InputError, match=words):
            provided({"cudnn": "2"}, cudnn="a.tgz")


@pytest.mark.parametrize("verb", ["plan", "up"])
@pytest.mark.parametrize("option", ["--cuda-home", "--cudnn"])
def test_a_mistyped_path_is_a_bad_call(verb, option):
    result = ongpu(verb, "torch", option, "nowhere")
    assert (result.code, option in result.err) == (2, True)


def test_plan_checks_the_copies_that_it_needs_and_names_those_that_it_does_not():
    target = ["--gpu", "GTX 750 Ti", "--driver", "580", "--offline", "--cuda-home", toolkit("7.5")]
    wrong = ongpu("plan", "tensorflow==0.6.0", *target)
    assert (wrong.code, "holds CUDA 7.5" in wrong.err) == (2, True)
    assert "--cuda-home is not used" in ongpu("plan", "tensorflow==1.13.1", *target).out
