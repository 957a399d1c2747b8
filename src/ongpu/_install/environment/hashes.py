"""Hold a resolution to the hashes in the user's requirements files. The installer then enforces the lock's."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from ongpu._install.environment.changes import same_version
from ongpu._model.environment import Distribution
from ongpu._model.errors import OngpuError
from ongpu._model.lock import LockedPackage
from ongpu._model.plan import Request

# pip-compile leaves these out, since pip finds them installed.
_TOOLS = ("pip", "setuptools", "wheel")


def with_given_hashes(wheel: LockedPackage, request: Request) -> LockedPackage:
    given = _given(wheel, request)
    if wheel.provided or not given:
        return wheel
    if allowed := [digest for digest in wheel.hashes if digest in given]:
        return replace(wheel, hashes=allowed)
    found = ", ".join(wheel.hashes) or "none, being a source tree"
    advice = "Check the index or mirror. If that file is to be trusted, add its hash and rerun with --upgrade."
    raise OngpuError(
        f"No file of {wheel.requirement} has a hash that the requirements allow.\nIt has {found}.",
        f"{advice} --no-vendor-index keeps to the builds on your own index." if wheel.index else advice,
    )


def require_hashes(wheels: Sequence[LockedPackage], request: Request, installed: Sequence[Distribution]) -> None:
    """Refuse what has no hash and is not installed yet. As in pip, one hash calls for all."""
    there = {found.name: found.version for found in installed}
    lines = []
    for wheel in wheels:
        is_there = not wheel.source and same_version(there.get(wheel.name), wheel.version)
        if not (is_there or wheel.provided or wheel.name in _TOOLS or _given(wheel, request)):
            lines.append(" ".join([wheel.requirement, *(f"--hash={digest}" for digest in wheel.hashes)]))
    if lines:
        raise OngpuError(
            "\n".join(["The requirements have hashes, but none for these packages, which are needed too:", *lines]),
            "If those files are to be trusted, add these lines. Or remove the hashes: ongpu.lock keeps its own.",
        )


def _given(wheel: LockedPackage, request: Request) -> list[str]:
    """List the hashes that the user gave for a wheel: by --hash, else at the end of its URL."""
    file = re.escape((wheel.source or "").partition("#")[0].rpartition("/")[2])
    in_url = re.findall(rf"[/ ]{file}#(?:\S*&)?sha256=(\w+)", "\n".join(request.requirements)) if file else []
    return request.hashes.get(wheel.name) or [f"sha256:{digest.lower()}" for digest in in_url]
