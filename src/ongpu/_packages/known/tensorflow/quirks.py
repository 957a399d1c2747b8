"""What is special to TensorFlow in a diagnosis."""

from ongpu._packages.quirks import NUMPY_1_ABI, Quirks, UndeclaredLimit

QUIRKS = Quirks(
    limits=(
        UndeclaredLimit("2.4", "numpy", "1.24", "import-fails", "it uses np.object, which NumPy 1.24 removed"),
        UndeclaredLimit("2.18", "numpy", "2", "import-fails", NUMPY_1_ABI),
        UndeclaredLimit("2.8.2", "protobuf", "3.21", "import-fails", "its descriptors cannot be created directly"),
        UndeclaredLimit("2.4", "h5py", "3", None, "it cannot read .h5 models with it"),
    ),
    cpu_distributions=("tensorflow-cpu",),
    compiles_with_xla=True,
)
