"""The log lines of PyTensor."""

from ongpu._packages.signs import Mention, also

MENTION = Mention(r"pytensor", rank=70)

SIGNS = {
    "device-not-selected": (also("work-on-cpu", r"PYTENSOR_FLAGS=\S{0,120}device=cpu"),),
}
