"""What conda calls Theano's GPU back end."""

from ongpu._packages.conda import CondaNames

NAMES = CondaNames(gpu_parts=("libgpuarray", "pygpu"))
