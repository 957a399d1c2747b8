"""Move a progress bar as py-rattler downloads."""

from collections.abc import Sequence

from rattler import InstallerReporter

from ongpu._model.lock import CondaPackage
from ongpu._system.progress import Bar


class DownloadReporter(InstallerReporter):
    """Counts bytes, and a cached package's at once. The token of a package is its place in the list."""

    def __init__(self, packages: Sequence[CondaPackage], bar: Bar) -> None:
        self._packages, self._bar = packages, bar
        self._counted = [0] * len(packages)

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return [package.name for package in self._packages].index(package_name)

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._bar.advance(progress - self._counted[download_idx])
        self._counted[download_idx] = progress

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        self.on_download_progress(cache_entry, self._packages[cache_entry].size, None)
