"""Python 2.7, 3.4 and 3.5, which uv does not serve: ongpu chooses and fetches the files, and pip installs them."""
