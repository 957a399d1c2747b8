"""Which names no index has. conda's channels hold many packages that pip cannot get."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

from ongpu._install.index.client import list_wheels, reachable
from ongpu._install.index.settings import default_index, effective_settings
from ongpu._model.errors import Unreachable
from ongpu._model.plan import Sources
from ongpu._packages.registry import framework_of

_AT_ONCE = 8


def unpublished(names: Collection[str], sources: Sources) -> set[str]:
    """The names that no index has. Empty where the index is not to be asked, or gives no answer."""
    places = effective_settings(sources)[0]
    if places.offline or places.no_index:
        return set()
    indexes = (places.index or default_index(), *places.extra_indexes)

    def is_absent(name: str) -> bool:
        # A project with only source archives has a page, and no wheels.
        has_page = any(reachable(f"{index.rstrip('/')}/{name}/", sources) for index in indexes)
        return not has_page and not list_wheels(name, sources)

    asked = [name for name in names if not framework_of(name)]
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        return {name for name, absent in zip(asked, pool.map(is_absent, asked), strict=True) if absent}
    except Unreachable:
        return set()
    finally:
        pool.shutdown(cancel_futures=True)
