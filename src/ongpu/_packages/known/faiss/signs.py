"""The log lines of Faiss."""

WORDINGS = {"cpu-only-build/no-cuda": r"module .faiss. has no attribute .(?:StandardGpuResources|Gpu)"}
