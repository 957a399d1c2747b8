"""The proofs. They run in the user's interpreter, from Python 2.7 on: `harness.py` runs one `<framework>_proof.py`."""
