"""Look into a wheel, built or published, for its code for the GPU."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ongpu._install.index.client import download
from ongpu._install.index.listings import WheelLink
from ongpu._install.index.wheel_tags import outlines
from ongpu._jobs.inspect import inspect_paths
from ongpu._model.coverage import Coverage
from ongpu._model.errors import OngpuError
from ongpu._model.finding import Finding, has_error
from ongpu._model.plan import Sources
from ongpu._model.step import Step
from ongpu._model.target import Target
from ongpu._model.versions import version_key

_MOST_TO_INSPECT = 100 << 20  # Bytes of a published wheel.


def checked_code(built: Path, targets: Sequence[Target]) -> tuple[Coverage, list[Finding]]:
    """Raises unless it has code for every GPU."""
    paths = _programs_in(built) if built.is_dir() else [built]
    inspection = inspect_paths(paths, targets)
    files = [file for file in inspection.files if file.coverage.has_code]
    if not files or has_error(inspection.findings):
        findings = [
            replace(found, severity="error") if found.cause == "cpu-only-build" else found
            for found in inspection.findings
        ]
        raise OngpuError(
            f"The build ended well, but {built} has no code for the GPU. Nothing was installed.",
            "The project may need a switch of its own for CUDA or for its targets: set its variable, or CMAKE_ARGS.",
            findings,
        )
    main = max(files, key=lambda file: sum(sum(counts.sass.values()) for counts in file.sections.values()))
    return main.coverage, inspection.findings


def published_fit(links: Sequence[WheelLink], python: str, targets: Sequence[Target], sources: Sources) -> str | None:
    """The name of a published wheel that has code for the GPUs."""
    for link in links:
        is_for_here = any(
            release.platform == targets[0].platform
            and python in release.pythons
            and all(version_key(release.glibc or "0") <= version_key(target.glibc or "99") for target in targets)
            for release, _ in outlines([link])
        )
        if is_for_here and (link.size or 0) < _MOST_TO_INSPECT:
            with suppress(OngpuError), tempfile.TemporaryDirectory(prefix="ongpu-") as scratch:
                download(link, sources, copy := Path(scratch, link.filename))
                checked_code(copy, targets)
                return link.filename
    return None


def with_wheel(step: Step, folder: Path, extras: str = "") -> Step:
    """For a dry run, which cannot know the wheel's name."""
    command = f'exec "$@" "$(ls "$0"/*.whl){extras}"' if extras else 'exec "$@" "$0"/*.whl'
    return replace(step, argv=["sh", "-c", command, str(folder), *step.argv])


def _programs_in(folder: Path) -> list[Path]:
    """Without the trials that CMake compiles for itself."""
    return [
        path for path in sorted(folder.iterdir()) if path.name != "CMakeFiles" and (path.is_dir() or _is_binary(path))
    ] or [folder]


def _is_binary(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(4) in (b"\x7fELF", b"!<ar")
    return False
