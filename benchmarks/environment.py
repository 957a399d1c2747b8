"""Reading an environment of 300 packages, beside the start of its interpreter and `importlib.metadata` within it."""

import statistics
import subprocess
import tempfile
import time
import venv
from collections.abc import Callable
from pathlib import Path

from ongpu._collect.interpreters import read_environment

PACKAGES, ROUNDS = 300, 21
LIST_INSIDE = "import importlib.metadata as m; [(d.name, d.version, d.requires) for d in m.distributions()]"


def fill(site: Path) -> None:
    """Each package has 20 requirements and a description of 10 kB."""
    for number in range(PACKAGES):
        info = site / f"package{number}-1.0.dist-info"
        info.mkdir()
        requires = "".join(f"Requires-Dist: other{other}>=1.0\n" for other in range(20))
        (info / "METADATA").write_text(f"Name: package{number}\nVersion: 1.0\n{requires}\n" + "Some words\n" * 1000)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, symlinks=True)
        python = Path(folder, "bin/python")
        fill(Path(read_environment(python).site))
        ways: dict[str, Callable[[], object]] = {
            "bare interpreter": lambda: subprocess.run([python, "-c", "pass"], check=True),
            "read_environment": lambda: read_environment(python),
            "importlib.metadata": lambda: subprocess.run([python, "-c", LIST_INSIDE], check=True),
        }
        times: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(ROUNDS):
            for name, way in ways.items():
                start = time.perf_counter()
                way()
                times[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    for name, median in medians.items():
        print(f"{name:20} {median * 1000:6.1f} ms  {median / medians['bare interpreter']:5.1f} x")


if __name__ == "__main__":
    main()
