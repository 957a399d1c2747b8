"""Choose the compilers for packages that compile as they run, and say how their Python is to find them."""

import hashlib
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ongpu._builders.host import BuildHost
from ongpu._builders.nvcc import LIBRARIES, add_toolkit, pin_conda_toolkit
from ongpu._builders.toolchain import USUAL_GCC, add_conda_gcc, add_gcc
from ongpu._install.environment.records import recorded_libraries
from ongpu._install.environment.site_files import CompilerWiring
from ongpu._model.environment import Environment
from ongpu._model.target import Target
from ongpu._model.versions import minor_version
from ongpu._packages.building.terms import Needs, Toolchain
from ongpu._packages.compilers import Compiles
from ongpu._probe.run_time import has_c_compiler, has_python_headers
from ongpu._system.files import data_folder, write_atomically


class RunTimeCompilers(Struct, kw_only=True):
    users: Sequence[Compiles]
    environment: Environment
    cuda: str | None  # That of the framework.
    targets: Sequence[Target]
    host: BuildHost

    def choose(self, prefix: Path) -> Toolchain:
        """Choose each tool, and change nothing. What the user's own variables name is left to them."""
        toolchain, base = Toolchain(prefix=prefix), self.environment.base_prefix
        if self._needs_nvcc:
            self._add_for_cuda(toolchain)
        if not (toolchain.cc or has_c_compiler()):
            add_conda_gcc(toolchain, USUAL_GCC, self.host, "this machine has no C compiler")
        if any(user.python_modules for user in self.users) and not has_python_headers(base, self.environment.python):
            python = minor_version(self.environment.python)
            toolchain.from_conda("Python.h", [f"python={python}"], "this Python has no headers")
        if self._needs_nvcc and not (self.environment.find("ninja") or shutil.which("ninja")):
            toolchain.from_conda("ninja", ["ninja"], "this machine has none")
        return toolchain

    def wiring(self, toolchain: Toolchain) -> CompilerWiring:
        """Tell where the chosen tools lie, once those from conda-forge are in their prefix."""
        wiring, python = CompilerWiring(), f"python{minor_version(self.environment.python)}"
        if toolchain.cc and not _is_default(toolchain):
            wiring.defaults |= {"CC": toolchain.cc, "CXX": toolchain.cxx, "NVCC_CCBIN": toolchain.cxx}
        if any(tool.name == "Python.h" for tool in toolchain.tools):
            wiring.add("CPATH", toolchain.prefix / "include" / python)
        elif toolchain.cc.startswith(str(toolchain.prefix)):
            # Debian keeps one header of Python's where only its own gcc looks.
            headers = Path(self.environment.base_prefix, "include")
            for header in headers.glob(f"*-linux-gnu/{python}/pyconfig.h"):
                wiring.add("CPATH", _folder_with({str(header.relative_to(headers)): header}))
        if self._needs_nvcc:
            self._wire_cuda(toolchain, wiring)
        return wiring

    @property
    def _needs_nvcc(self) -> bool:
        return self.cuda is not None and any(user.cuda for user in self.users)

    @property
    def _libraries(self) -> list[str]:
        return sorted({library for user in self.users for library in user.libraries})

    def _wheel_headers(self, library: str) -> Path | None:
        """Find the folder in which one of NVIDIA's wheels has a library's headers."""
        major = (self.cuda or "").partition(".")[0]
        folders = (f"cu{major}", library, f"cuda_{library}")
        places = (Path(site, "nvidia", folder, "include") for site in self.environment.paths for folder in folders)
        return next((place for place in places if (place / LIBRARIES[library][0]).exists()), None)

    def _add_for_cuda(self, toolchain: Toolchain) -> None:
        lacking = tuple(library for library in self._libraries if not self._wheel_headers(library))
        oldest_gcc = max(user.oldest_gcc for user in self.users)
        needs = Needs(job_memory=0, cuda=self.cuda, libraries=lacking, oldest_gcc=oldest_gcc)
        if os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
            toolchain.cuda = self._users_cuda() or self.cuda or ""
        else:
            add_toolkit(toolchain, needs, self.targets, self.host)
        gcc = 0 if os.environ.get("CC") else add_gcc(toolchain, needs, self.host)
        if toolchain.cuda_home == toolchain.prefix:
            pin_conda_toolkit(toolchain, needs, self.targets, gcc)

    def _users_cuda(self) -> str | None:
        home = os.path.normpath(os.environ.get("CUDA_HOME") or os.environ["CUDA_PATH"])
        for toolkit in self.host.snapshot.toolkits.value or ():
            if home in (toolkit.path, *toolkit.links):
                return minor_version(toolkit.version or "")
        return None

    def _wire_cuda(self, toolchain: Toolchain, wiring: CompilerWiring) -> None:
        if toolchain.cuda_home == toolchain.prefix:
            # conda-forge lays a toolkit out in its own way, and these packages expect NVIDIA's.
            layout = {"bin": toolchain.prefix / "bin", "nvvm": toolchain.prefix / "nvvm"}
            layout |= {"include": toolchain.include_folders[0], "lib64": toolchain.library_folders[0]}
            wiring.defaults["CUDA_HOME"] = str(_folder_with(layout))
        elif toolchain.cuda_home:
            wiring.defaults["CUDA_HOME"] = str(toolchain.cuda_home)
        # These two are searched after the toolkit's own folders.
        with_headers = list(filter(None, map(self._wheel_headers, self._libraries)))
        for headers in with_headers:
            wiring.add("CPLUS_INCLUDE_PATH", self._portable(headers))
            wiring.add("LIBRARY_PATH", self._portable(headers.with_name("lib")))
        if scripts := self._linker_scripts({headers.with_name("lib") for headers in with_headers}):
            wiring.add("LIBRARY_PATH", _folder_with(scripts))
        if ninja := self.environment.find("ninja"):  # Its folder is on PATH only while the environment is active.
            wiring.add("PATH", self._portable(Path(ninja.site)) / "../../../bin")
        elif "ninja" in toolchain.conda:
            wiring.add("PATH", toolchain.prefix / "bin")

    def _linker_scripts(self, folders: set[Path]) -> dict[str, str]:
        """Give the wheels' libraries the names with no number, which -lcublas looks for."""
        wheels = [found for found in self.environment.distributions if found.name.startswith("nvidia-")]
        files = [Path(wheel.site, path) for wheel in wheels for path in recorded_libraries(wheel)]
        starts = tuple(f"lib{library}" for library in self._libraries)
        names = [file.name for file in files if file.parent in folders and file.name.startswith(starts)]
        return {f"{name.partition('.so.')[0]}.so": f"INPUT({name})\n" for name in sorted(names) if ".so." in name}

    def _portable(self, path: Path) -> Path:
        """A path inside the site folder is made relative, so that it holds for a stage and the live one alike."""
        site = self.environment.site
        return path.relative_to(site) if path.is_relative_to(site) else path


def _is_default(toolchain: Toolchain) -> bool:
    return toolchain.cxx == shutil.which("g++") and shutil.which("c++") is not None


def _folder_with(entries: Mapping[str, Path | str]) -> Path:
    """Make a folder among ongpu's data, named after its entries: a link for each path, and a file for each text."""
    folder = data_folder("compilers") / hashlib.sha256(repr(entries).encode()).hexdigest()[:16]
    for name, content in entries.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            with suppress(FileExistsError):
                (folder / name).symlink_to(content)
        elif not (folder / name).exists():
            write_atomically(folder / name, content.encode())
    return folder
