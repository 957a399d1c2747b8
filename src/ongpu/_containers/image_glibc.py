"""Find an image's own C library from inside, where this process has the host's."""

import os
import re

from ongpu._model.fact import Fact, absent, present, unknown
from ongpu._probe import loader
from ongpu._probe.facts import Tree


def image_glibc() -> Fact[str]:
    for hit in loader.search("libc.so.6", os.environ)[:1]:
        if banner := re.search(rb"release version ([0-9]+\.[0-9]+)", Tree().read_bytes(hit["path"]) or b""):
            return present(banner[1].decode())
    return absent("the C library is musl") if Tree().glob("/lib/ld-musl-*") else unknown("no C library was found")
