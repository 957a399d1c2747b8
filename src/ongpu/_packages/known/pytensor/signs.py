"""The log lines of PyTensor."""

from ongpu._packages.signs import Mention

MENTION = Mention(r"pytensor", rank=70)

WORDINGS = {
    "device-not-selected/work-on-cpu": r"PYTENSOR_FLAGS=\S{0,120}device=cpu",
}
