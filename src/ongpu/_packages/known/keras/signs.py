"""The log lines of Keras."""

from ongpu._packages.signs import Sign, also, guess

SIGNS = {
    "dependency-mismatch": (
        Sign(
            r"(?:hdf5_format|saving)\.py.{0,300}?.str. object has no attribute .decode",
            "This Keras cannot read models with h5py 3.",
            odds=60,
            requirement="h5py<3",
        ),
        Sign(
            r"Keras is Keras 3, but this is not yet supported",
            "The program needs Keras 2.",
            odds=60,
            requirement="tf-keras",
        ),
        also(
            "other-dependency",
            r"module .keras[\w.]{0,40}. has no attribute .(?:__internal__|register_)",
            r"cannot import name \S{1,40} from .keras\.(?:src|utils|engine|layers)",
        ),
        also("fails-at-import", r"packages[\\/]keras<FAILS_AT_IMPORT>"),
        also(
            "needs-other-release", r"module .keras(?:\.\w{1,30}){0,3}. has no attribute", r"No module named .keras\.\w"
        ),
        guess(r"keras version", "<MISMATCHED>", "<TOO_OLD>", r"downgrade"),
    ),
    "package-collision": (
        Sign(
            r"Another metric with the same name already exists",
            "Two copies of Keras are installed, and both were loaded.",
            "possible",
        ),
    ),
}
