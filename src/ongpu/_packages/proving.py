"""What a package's `proving.py` says about the process in which proofs and benchmarks run."""

from msgspec import Struct


class ProofVariables(Struct, frozen=True, kw_only=True):
    """`VARIABLES`: they are set for every package's proof, since one package may load another."""

    always: dict[str, str] = {}
    without_gpu: dict[str, str] = {}  # For a proof that is meant to stay on the CPU.
