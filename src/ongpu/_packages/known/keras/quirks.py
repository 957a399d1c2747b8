"""What is special to Keras in a diagnosis."""

from ongpu._packages.quirks import (
    Quirks,
)
from ongpu._packages.registry import KERAS_BACKENDS

QUIRKS = Quirks(backends=KERAS_BACKENDS)
