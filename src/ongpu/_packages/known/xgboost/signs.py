"""The log lines of XGBoost."""

WORDINGS = {"cpu-only-build/no-cuda": r"XGBoost version not compiled with (?:GPU|CUDA)"}
