"""Turn what was typed, and the files that it names, into one Request."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ongpu._install.index.urls import local_path
from ongpu._model.errors import InputError
from ongpu._model.plan import Request, Sources
from ongpu._requests.draft import Draft, located
from ongpu._system.progress import Progress, silent


def build_request(
    specs: Sequence[str],
    files: Sequence[str | Path] = (),
    *,
    as_of: str | None = None,
    or_cpu: bool = False,
    offline: bool = False,
    find_links: Sequence[str] = (),
    vendor_index: bool = True,
    cuda_home: str | None = None,
    cudnn: str | None = None,
    may_be_empty: bool = False,
    progress: Progress = silent,
) -> Request:
    """Read SPECs and files. With neither, the working folder's project is read, unless the request `may_be_empty`."""
    paths = [Path(os.path.expanduser(file)) for file in files]
    if not specs and not paths and not may_be_empty:
        paths = [_required_project_file()]
    draft = Draft(Request(or_cpu=or_cpu, stated=[], sources=Sources(offline=offline, vendor_index=vendor_index)))
    draft.request.cuda_home = None if cuda_home is None else _toolkit_folder(cuda_home)
    draft.request.cudnn = None if cudnn is None else _cudnn_place(cudnn)
    for place in find_links:
        draft.add_typed_links(place)
    for spec in specs:
        with located("SPEC"):
            draft.require(spec, [Path.cwd()])
    if paths:
        from ongpu._requests.files import read_file

        for path in paths:
            draft.begin(path)
            read_file(path, draft)
    _read_source_trees(draft)
    for note in draft.notes:
        progress(note)
    if paths and not draft.request.requirements:
        raise InputError(
            f"There are no requirements in {' or '.join(map(str, paths))}.",
            "Add some, or name a package such as torch.",
        )
    if draft.requires_hashes and not draft.request.hashes:
        raise InputError("--require-hashes is set, and no package has a hash.", "Add the hashes, or remove that line.")
    if as_of is not None:
        from ongpu._requests.dates import cut_off_date

        draft.request.as_of = cut_off_date(as_of, paths[0].parent if paths and paths[0].is_file() else Path.cwd())
    return draft.request


def _read_source_trees(draft: Draft) -> None:
    for line in list(draft.request.requirements):
        url = next(iter(re.findall(r"file://[^\s\[]+", line)), "")
        extras = re.findall(r"\[([\w.,-]+)\]", line)
        if url and local_path(url).is_dir():
            from ongpu._requests.pyproject import read_assignments

            read_assignments(local_path(url), ",".join(extras).split(","), draft)


def _toolkit_folder(typed: str) -> str:
    path = Path(os.path.abspath(os.path.expanduser(typed)))
    if not typed.strip() or not os.path.isdir(path):
        raise InputError(
            f"--cuda-home: {typed!r} is not a folder.", "Give an installed toolkit, such as /usr/local/cuda."
        )
    return str(path.parent if path.name in ("lib64", "lib", "bin") else path)


def _cudnn_place(typed: str) -> str:
    path = Path(os.path.abspath(os.path.expanduser(typed)))
    if not typed.strip() or not (os.path.isdir(path) or os.path.isfile(path)):
        raise InputError(
            f"--cudnn: {typed!r} is not a file or folder.", "Give NVIDIA's archive, or where you unpacked it."
        )
    return str(path.parent if path.name.startswith("libcudnn.so") else path)


def project_file() -> Path | None:
    """The file that `build_request` reads when it is given nothing, if the working folder has one."""
    pyproject = Path("pyproject.toml")
    if pyproject.is_file():
        from ongpu._requests.files import states_dependencies

        if states_dependencies(pyproject):
            return pyproject
    others = map(Path, ("requirements.txt", "environment.yml", "environment.yaml"))
    return next((path for path in others if path.is_file()), None)


def _required_project_file() -> Path:
    if path := project_file():
        return path
    advice = "Name a package such as torch, or a file with -r."
    if os.path.exists("ongpu.lock"):
        advice += " `ongpu up --dry-run` shows what the lock here would install."
    raise InputError(
        "Nothing was asked for, and no requirements.txt, pyproject.toml or environment.yml here has dependencies.",
        advice,
    )
