"""An engine that has local images and starts containers of them."""

import shutil
from abc import abstractmethod
from collections.abc import Sequence

from ongpu._containers.engines.engine import Engine
from ongpu._model.container import Image, Options
from ongpu._probe.child import ChildResult


class ImageRunner(Engine):
    @property
    def program(self) -> str:
        return self.name

    @property
    def is_installed(self) -> bool:
        return shutil.which(self.program) is not None

    @abstractmethod
    def image(self, name: str) -> Image | None:
        """None if it is not here: nothing is pulled. Raises OngpuError if the engine does not answer."""

    @abstractmethod
    def run_in(
        self, image: Image, argv: Sequence[str], options: Options, *, stdin: str | None = None, timeout: float = 60
    ) -> ChildResult:
        """Run `argv` in place of the image's entry point, in a container that is removed, even after a time-out."""

    @abstractmethod
    def job_command(self, image: Image, argv: Sequence[str], options: Options, *, terminal: bool) -> list[str]:
        """The command that starts the image as its maker meant, with `argv` if there is one."""
