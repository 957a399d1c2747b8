"""Tell what has been lost from installed distributions from what their user has edited."""

import os
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from ongpu._install.environment.borders import Borders
from ongpu._install.environment.integrity import Differences, differences, is_damaged_binary, written_by
from ongpu._install.environment.records import has_other_keeper
from ongpu._model.environment import Distribution


class Health(Struct):
    broken: list[str] = []  # The names of those with a missing file or a damaged binary.
    edited: dict[str, list[str]] = {}  # For a name, its edited files, as in RECORD.


def find_differences(installed: Sequence[Distribution], names: Collection[str]) -> dict[str, Differences]:
    """Compare the named distributions with their RECORDs. This is the slow part, and can be done ahead."""
    named = (found for found in installed if found.name in names and not has_other_keeper(found))
    return {found.info: differences(found) for found in named}


def check_health(
    installed: Sequence[Distribution], compared: Mapping[str, Differences], leaving: Collection[str], borders: Borders
) -> Health:
    """Of the distributions that were compared. A file that one of those `leaving` has overwritten counts as lost."""
    health = Health()
    for distribution in installed:
        found = compared.get(distribution.info)
        if not found:
            continue
        # What lies in a mounted or linked folder is the user's, whatever is missing there.
        lost = [path for path in found.missing if not borders.crossed_by(borders.from_site(path))]
        edited = []
        for path in found.changed:
            file = f"{distribution.site}/{path}"
            is_users = borders.crossed_by(borders.from_site(path)) or os.path.islink(file)
            if writer := written_by(distribution, path, installed):
                lost += [path] if writer in leaving else []
            elif is_users or not is_damaged_binary(file):
                edited.append(path)
            else:
                lost.append(path)
        if lost:
            health.broken.append(distribution.name)
        if edited:
            health.edited[distribution.name] = edited
    return health
