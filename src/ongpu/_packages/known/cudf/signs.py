"""The log lines of cuDF."""

WORDINGS = {"dependency-mismatch/fails-at-import": r"packages[\\/]cudf<FAILS_AT_IMPORT>"}
