"""A date and a platform, as uv's command line takes them."""

from collections.abc import Sequence

from ongpu._model.target import Target
from ongpu._model.versions import version_key

_FIRST_BUILD_TOOLS = "2019-02-12T00:00:00Z"  # setuptools 40.8 and wheel 0.33 were out.
_OTHER_SYSTEMS = {"windows": "pc-windows-msvc", "macos": "apple-darwin"}
_MANYLINUX_MINORS = (17, 28, *range(31, 41))  # The glibc 2.x that uv can resolve for.


def dated(as_of: str, exempt: Sequence[str]) -> list[str]:
    """uv's flags for a date. It cannot build a source archive with tools from before 2019."""
    moment = f"{as_of}T23:59:59Z" if len(as_of) == len("YYYY-MM-DD") else as_of
    dates = dict.fromkeys(("setuptools", "wheel"), max(moment, _FIRST_BUILD_TOOLS)) | dict.fromkeys(exempt, "false")
    return ["--exclude-newer", moment, *(f"--exclude-newer-package={name}={date}" for name, date in dates.items())]


def platform_of(target: Target) -> str:
    """uv's name for the target's platform. A glibc that is not known is taken to be a current one."""
    if system := _OTHER_SYSTEMS.get(target.os):
        return f"{target.arch}-{system}"
    if not target.has_glibc:
        return f"{target.arch}-unknown-linux-musl"
    glibc = version_key(target.glibc or "2.35")
    minor = max((minor for minor in _MANYLINUX_MINORS if (2, minor) <= glibc), default=_MANYLINUX_MINORS[0])
    return f"{target.arch}-manylinux_2_{minor}"
