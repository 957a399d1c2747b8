"""The values that requirement markers see on a target."""


def marker_environment(platform: str, python: str) -> dict[str, str]:
    """Give the markers for a Target's `platform` and a Python version in two parts."""
    system, _, arch = platform.partition("-")
    sys_platform, platform_system, machine = {
        "linux": ("linux", "Linux", arch),
        "windows": ("win32", "Windows", "AMD64" if arch == "x86_64" else "ARM64"),
        "macos": ("darwin", "Darwin", "arm64" if arch == "aarch64" else arch),
    }[system]
    return {
        "os_name": "nt" if system == "windows" else "posix",
        "sys_platform": sys_platform,
        "platform_system": platform_system,
        "platform_machine": machine,
        "python_version": python,
        "python_full_version": f"{python}.20",
        "extra": "",
    }
