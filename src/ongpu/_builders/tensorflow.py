"""TensorFlow, from 0.7 on: its configure script, with every question answered, and then Bazel."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ongpu._builders import bazel
from ongpu._builders.base import GB, BazelNeed, Builder, Needs, Site
from ongpu._builders.source import Source
from ongpu._builders.variables import search_path
from ongpu._catalog.pythons import uv_serves
from ongpu._catalog.sources import TensorFlowSource, tensorflow_source, tensorflow_sources
from ongpu._model.errors import InputError
from ongpu._model.step import Step
from ongpu._model.versions import minor_version, version_key

_PACKAGER = "tensorflow/tools/pip_package"
_EVER = (99,)
_LIBRARIES = ("cublas", "cufft", "cupti", "curand", "cusolver", "cusparse", "nvrtc")
_CUDNN_SONAMES = {"2": "6.5", "3": "7.0"}
# The questions about what a GPU build can do without, each with the series that ask it. A user's own answer stands.
_DECLINED = (
    ((0, 9), (1, 12), "TF_NEED_GCP TF_NEED_HDFS TF_NEED_OPENCL TF_NEED_JEMALLOC TF_NEED_MKL TF_NEED_VERBS"),
    ((1, 4), (1, 12), "TF_NEED_GDR TF_NEED_S3 TF_NEED_AWS TF_NEED_KAFKA TF_NEED_NGRAPH"),
    ((1, 12), (1, 13), "TF_NEED_IGNITE"),
    ((1, 0), (2, 0), "TF_ENABLE_XLA"),
    ((1, 3), (2, 1), "TF_NEED_MPI"),
    ((1, 5), (2, 4), "TF_NEED_OPENCL_SYCL"),
    ((1, 5), _EVER, "TF_SET_ANDROID_WORKSPACE"),
    ((1, 6), _EVER, "TF_NEED_TENSORRT TF_DOWNLOAD_CLANG"),
    ((1, 12), _EVER, "TF_NEED_ROCM"),
)
# What its guide to building installs, and the series that need it. Those marked go without their dependencies.
_PACKAGES = (
    ((0,), (2, 4), "six numpy<1.19 wheel"),
    ((1, 9), (2, 4), "mock"),
    ((1, 14), (2, 4), "setuptools future"),
    ((2, 4), (2, 18), "six numpy<2 wheel setuptools packaging requests opt_einsum"),
    ((2, 18), _EVER, "wheel"),
)
_WITHOUT_DEPENDENCIES = (
    ((1, 10), (2, 2), "keras_applications==1.0.6"),
    ((1, 10), (2, 2), "keras_preprocessing==1.0.5"),
    ((2, 2), (2, 11), "keras_preprocessing"),
)
Table = tuple[tuple[tuple[int, ...], tuple[int, ...], str], ...]


def _recognises(source: Source) -> bool:
    if not source.is_fetched:
        return source.name == "tensorflow"
    is_its_kind = source.has("tensorflow") or "TF_NEED_CUDA" in source.text("configure", "configure.py")
    return (
        is_its_kind
        and source.has("configure", "configure.py")
        and source.has("WORKSPACE", "WORKSPACE.bazel", "MODULE.bazel")
    )


def _version(source: Source) -> str | None:
    text = source.text("tensorflow/tf_version.bzl", "tensorflow/core/public/version.h", f"{_PACKAGER}/setup.py")
    numbers = re.findall(r"#define TF_(?:MAJOR|MINOR|PATCH)_VERSION +(\d+)", text)
    stated = re.search(r"""(?m)^(?:TF)?_VERSION *= *["'](\d+\.\d+\.\d+)""", text)
    return ".".join(numbers) if len(numbers) == 3 else stated[1] if stated else source.version


def _row(source: Source) -> TensorFlowSource:
    """A workspace that states no release is taken to be recent."""
    version = _version(source)
    if row := tensorflow_source(version) if version else tensorflow_sources()[-1]:
        return row
    raise InputError(f"ongpu builds TensorFlow from 0.7 on, and this is {version}.", "Try `ongpu up` for its wheel.")


def _of_series(table: Table, source: Source) -> list[str]:
    version = version_key(_row(source).version)
    return [word for first, end, words in table if first <= version < end for word in words.split()]


def _needs(source: Source) -> Needs:
    row, script = _row(source), source.text("configure", "configure.py")
    is_stated = _version(source) is not None
    fetches_cuda = "HERMETIC_CUDA" in script or bool(row.clang and is_stated and "CUDA_TOOLKIT_PATH" not in script)
    has_libraries = not fetches_cuda and (not source.is_fetched or source.has("third_party/gpus"))
    return Needs(
        job_memory=2 * GB,
        packages=tuple(_of_series(_PACKAGES, source)),
        pythons=row.pythons,
        makes_wheel=not source.is_fetched or source.has("tensorflow"),
        extras="[and-cuda]" if fetches_cuda else "",
        oldest_capability=row.oldest_capability,
        cuda=row.cuda if is_stated or fetches_cuda else None,
        fetches_cuda=fetches_cuda,
        libraries=_LIBRARIES if has_libraries and version_key(row.cuda) >= (12,) else (),
        cudnn=row.cudnn if has_libraries else None,
        clang=(row.clang or "17") if fetches_cuda else None,
        bazel=bazel.asked_for(source, BazelNeed(row.bazel, *(row.bazel_range or (row.bazel, row.bazel)))),
        uses_swig=version_key(row.version) < (0, 12),
    )


def _answers(site: Site) -> dict[str, str]:
    toolchain, row = site.toolchain, _row(site.source)
    version, capabilities = version_key(row.version), ",".join(site.capabilities)
    answers = {
        "PYTHON_BIN_PATH": site.interpreter,
        "PYTHON_LIB_PATH": f"{site.venv}/lib/python{site.python}/site-packages",
        **({"TF_PYTHON_VERSION": site.python} if version >= (2, 14) else {}),
        "TF_NEED_CUDA": "1",
        "TF_CUDA_COMPUTE_CAPABILITIES": capabilities,
        "TF_CUDA_CLANG": str(int(site.needs.fetches_cuda)),
        "CC_OPT_FLAGS": os.environ.get("CC_OPT_FLAGS") or "-Wno-sign-compare",  # Its old default ties it to this CPU.
        **{name: os.environ.get(name) or "0" for name in _of_series(_DECLINED, site.source)},
    }
    if site.needs.fetches_cuda:
        answers |= {"HERMETIC_CUDA_COMPUTE_CAPABILITIES": capabilities, "CLANG_CUDA_COMPILER_PATH": toolchain.cc}
        if other := row.other_cuda(site.capabilities):
            answers |= {"HERMETIC_CUDA_VERSION": other[0], "HERMETIC_CUDNN_VERSION": other[1]}
        return answers
    cudnn, cudnn_home = str(version_key(toolchain.cudnn or row.cudnn)[0]), toolchain.cudnn_home or toolchain.cuda_home
    answers |= {
        "GCC_HOST_COMPILER_PATH": toolchain.cc,
        "TF_CUDA_VERSION": minor_version(toolchain.cuda),
        "CUDA_TOOLKIT_PATH": str(toolchain.cuda_home),
        "TF_CUDNN_VERSION": _CUDNN_SONAMES.get(cudnn, cudnn),
        "CUDNN_INSTALL_PATH": str(cudnn_home),
    }
    if version < (0, 9):
        answers["TF_UNOFFICIAL_SETTING"] = "1"
    if (1, 8) <= version < (1, 14):  # Either answer has Bazel fetch NCCL.
        answers["TF_NCCL_VERSION"] = "1.3" if version < (1, 13) else ""
    if version >= (1, 14):
        homes = [toolchain.cuda_home, *(folder.parent for folder in toolchain.library_folders), cudnn_home, "/usr"]
        answers["TF_CUDA_PATHS"] = ",".join(dict.fromkeys(map(str, homes)))
    return answers


def _remarks(answers: dict[str, str]) -> Iterator[str]:
    yield "Answer every question of configure. The virtualenv is on PATH: activating it later would lose CUDA's path."
    if "TF_UNOFFICIAL_SETTING" in answers:
        yield "TF_UNOFFICIAL_SETTING unlocks the list of capabilities."
    if answers.get("TF_ENABLE_XLA") == "0":
        yield "XLA is off, since it is reported to break the build of 1.x."


def _workspace(site: Site) -> Path:
    """configure rewrites settings and sources and may clean Bazel's output, so a user's checkout is built in a copy."""
    return site.folder.parent / "checkout" if site.is_users_checkout else site.source.folder


def _copy_step(site: Site) -> Step:
    """Bazel goes by the files' content, so it resumes in a fresh copy."""
    names, copy = [], _workspace(site)
    for path in sorted(site.source.folder.iterdir()):
        is_environment = os.path.exists(path / "pyvenv.cfg") or os.path.exists(path / "conda-meta")
        is_output = (path.is_symlink() and path.name.startswith("bazel-")) or path in copy.resolve().parents
        leads_to_repository = path.name == ".git" and (path.is_symlink() or not path.is_dir())
        if not (is_environment or is_output or leads_to_repository):
            names.append(path.name)
    script = 'rm -rf "$0" && mkdir -p "$0" && cp -RP -- "$@" "$0" && chmod -R u+w "$0"'
    argv = ["sh", "-c", script, str(copy), *names]
    return Step(reason="Copy the checkout, so that it stays as it is.", argv=argv, cwd=str(site.source.folder))


def _steps(site: Site) -> Iterator[Step]:
    source, toolchain, folder = site.source, site.toolchain, str(_workspace(site))
    answers, version = _answers(site), version_key(_row(source).version)
    env = {"PATH": search_path(site), **toolchain.variables}
    if bare := _of_series(_WITHOUT_DEPENDENCIES, source):
        pip = ["uv", "pip", "install", "--python", site.interpreter]
        pip = pip if uv_serves(site.python) else [site.interpreter, "-m", "pip", "install"]
        yield Step(reason="Add these without their dependencies.", argv=[*pip, "--no-deps", *bare])
    if site.is_users_checkout:
        yield _copy_step(site)
    if source.has(".gitmodules") and source.has(".git/HEAD"):
        update = ["git", "submodule", "update", "--init", "--recursive"]
        yield Step(reason="Fetch its submodules.", argv=update, cwd=folder)
    lacks_wrapper = source.is_fetched and not source.has("configure")
    configure = [site.interpreter, "configure.py"] if lacks_wrapper else ["./configure"]
    yield Step(reason=" ".join(_remarks(answers)), argv=configure, env=env | answers, cwd=folder)
    env |= {name: answers[name] for name in ("TF_PYTHON_VERSION",) if name in answers}
    reason = "End any Bazel server of this workspace, whose compilers could be neither watched nor stopped."
    yield Step(reason=reason, argv=[toolchain.bazel, "shutdown"], env=env, cwd=folder)

    def build(target: str, *flags: str) -> Step:
        argv = [toolchain.bazel, "build", "-c", "opt", "--config=cuda", *flags, *bazel.build_flags(site), target]
        return Step(reason=f"Compile {target}.", argv=argv, env=env, cwd=folder)

    # TensorFlow opens CUDA's libraries by name, and this lets it find them with no LD_LIBRARY_PATH.
    linking = [f"--linkopt=-Wl,-rpath,{one}" for one in toolchain.library_folders]
    targets = source.text(f"{_PACKAGER}/BUILD")
    if version < (1,) and (not source.is_fetched or "tutorials_example_trainer" in source.text("tensorflow/cc/BUILD")):
        yield build("//tensorflow/cc:tutorials_example_trainer", *linking)
    if not site.needs.makes_wheel:
        yield build("//...", *linking)
    elif re.search(r'name *= *"build_pip_package"', targets) if targets else version < (2, 17):
        yield build(f"//{_PACKAGER}:build_pip_package", *linking)
        argv = [f"bazel-bin/{_PACKAGER}/build_pip_package", str(site.dist)]
        yield Step(reason="Write the wheel.", argv=argv, env=env, cwd=folder)
    else:
        flags = ["--repo_env=WHEEL_NAME=tensorflow", *(["--repo_env=USE_PYWRAP_RULES=1"] if version >= (2, 20) else [])]
        # That clang knows no GPU later than the tested CUDA does.
        flags += ["--config=cuda_nvcc"] if "HERMETIC_CUDA_VERSION" in answers else []
        has_config = site.needs.fetches_cuda and (not targets or ":cuda_wheel" in source.text(".bazelrc"))
        yield build(f"//{_PACKAGER}:wheel", *flags, *(["--config=cuda_wheel"] if has_config else linking))
        argv = ["cp", "-RL", "--no-preserve=mode", f"bazel-bin/{_PACKAGER}/wheel_house/.", str(site.dist)]
        yield Step(reason="Collect the wheel.", argv=argv, cwd=folder)


def _products(site: Site) -> Path:
    return site.dist if site.needs.makes_wheel else _workspace(site) / "bazel-bin"


BUILDER = Builder(
    name="tensorflow", recognises=_recognises, needs=_needs, steps=_steps, version=_version, products=_products
)
