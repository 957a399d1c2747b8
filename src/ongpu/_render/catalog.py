"""What the catalog knows."""

from collections.abc import Iterator

from ongpu._model.catalog import CatalogReport, Release
from ongpu._render.terminal import GOOD, Line, styled, table
from ongpu._system.words import version_span


def catalog_lines(report: CatalogReport) -> Iterator[Line]:
    yield styled(f"The catalog as of {report.date}", "bold")
    listed = [entry for entry in report.distributions if entry.versions]
    yield from table(
        [[entry.name, f"{len(entry.versions)} releases", version_span(entry.versions)] for entry in listed]
    )
    for entry in listed:
        if entry.releases:
            yield styled(entry.name, "bold")
            heading = [styled(word, "dim") for word in ("version", "platform", "Python", "CUDA", "from", "GPU code")]
            yield from table([heading, *map(_row, entry.releases)])


def refresh_lines(report: CatalogReport) -> Iterator[Line]:
    added = [[entry.name, " ".join(entry.added)] for entry in report.distributions if entry.added]
    yield [GOOD, styled(f"The catalog is current as of {report.date}" + ("" if added else "; nothing was new"), "bold")]
    yield from table(added, "    ")


def _row(release: Release) -> list[str]:
    code = "; ".join(dict.fromkeys(map(str, release.code.values())))
    pythons = version_span(release.pythons[::-1])
    return [release.version, release.platform, pythons, release.cuda or "-", release.evidence, code]
