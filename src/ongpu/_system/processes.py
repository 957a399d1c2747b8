"""What /proc says of one process. It may end, or be another user's, at any reading."""

import os


def read_proc(pid: int, name: str) -> str:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def state_of(pid: int) -> str:
    """The letter that ps shows, or nothing once the process is gone."""
    return "".join(_status_fields(pid)[:1])


def parent_of(pid: int) -> int:
    fields = _status_fields(pid)
    return int(fields[1]) if fields else 0


def arguments_of(pid: int) -> list[str]:
    return read_proc(pid, "cmdline").split("\0")[:-1]


def variables_of(pid: int) -> dict[str, str]:
    """The variables that the process was started with."""
    return parse_variables(read_proc(pid, "environ"))


def parse_variables(block: str) -> dict[str, str]:
    """Read what `env -0` prints and /proc/PID/environ holds."""
    entries = (entry.partition("=") for entry in block.split("\0"))
    return {name: value for name, equals, value in entries if name and equals}


def _status_fields(pid: int) -> list[str]:
    return read_proc(pid, "stat").rpartition(")")[2].split()
