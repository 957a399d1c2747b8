"""Haskell's stack, which splits --docker-run-args by rules of its own and hands the words to `docker create`."""

import re

from ongpu._containers.engines.docker import DockerEngine
from ongpu._containers.engines.engine import Engine, EngineHost, Offer
from ongpu._model.container import Grant


class HaskellStack(Engine):
    name = "stack"

    def offer(self, host: EngineHost) -> Offer:
        return DockerEngine().offer(host)

    def arguments(self, grant: Grant) -> list[str]:
        return DockerEngine().arguments(grant)

    def text(self, arguments: list[str]) -> str:
        return " ".join(map(_quoted, arguments))


def _quoted(word: str) -> str:
    """Quote for stack, which honours only double quotes around a whole word, and backslashes inside them."""
    return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", word)) if re.search(r'[\s"\\]|^$', word) else word
