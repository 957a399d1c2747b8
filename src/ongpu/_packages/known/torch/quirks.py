"""What is special to PyTorch in a diagnosis."""

from ongpu._packages.quirks import ExtensionBuilds, Quirks, UndeclaredLimit

QUIRKS = Quirks(
    limits=(UndeclaredLimit("2.3", "numpy", "2", None, "tensors cannot be turned into arrays, or made from them"),),
    has_own_index=True,
    finds_wheels=True,
    extension_builds=ExtensionBuilds(
        builders=("deepspeed", "gsplat", "nvdiffrast"),
        cache_word="extensions",
        targets_variable="TORCH_CUDA_ARCH_LIST",
        compiler_variable="CC",
    ),
    cache_folders={"torch_extensions": "~/.cache/torch_extensions"},
)
