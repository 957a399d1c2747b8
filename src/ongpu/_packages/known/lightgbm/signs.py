"""The log lines of LightGBM."""

WORDINGS = {"cpu-only-build/no-cuda": r"(?:GPU|CUDA) Tree Learner was not enabled in this build"}
