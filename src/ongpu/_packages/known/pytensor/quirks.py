"""What is special to PyTensor in a diagnosis."""

from ongpu._packages.quirks import GpuSetting, Quirks

QUIRKS = Quirks(flags_variable="PYTENSOR_FLAGS", gpu_settings=(GpuSetting("mode", "JAX"),))
