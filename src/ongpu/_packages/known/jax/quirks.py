"""What is special to JAX in a diagnosis."""

from ongpu._model.step import Step
from ongpu._packages.quirks import NUMPY_1_ABI, Lockstep, Quirks, UndeclaredLimit

_ANY_PLATFORM = Step(reason="For JAX, let it choose the GPU.", unset=["JAX_PLATFORMS", "JAX_PLATFORM_NAME"])

QUIRKS = Quirks(
    limits=(UndeclaredLimit("0.4.26", "numpy", "2", "import-fails", NUMPY_1_ABI),),
    enforces="floors",
    lockstep=Lockstep(core="jaxlib", plugin_prefix="jax-cuda"),
    judged_by_files=("jax-cuda",),
    compiles_with_xla=True,
    advice={"device-not-selected": (_ANY_PLATFORM,)},
)
