"""Well-known compiled packages that never compute on a GPU, so that `plan` need not doubt them before a download."""

_NAMES = """
aiohttp av blis cffi cryptography cython duckdb gensim grpcio h5py hf-xet llvmlite lxml matplotlib msgspec netcdf4
numexpr numpy onnx opencv-contrib-python opencv-contrib-python-headless opencv-python opencv-python-headless orjson
pandas pillow polars protobuf psutil psycopg-binary psycopg2-binary pyarrow pydantic-core pygame pyyaml pyzmq rasterio
regex ruff safetensors scikit-image scikit-learn scipy sentencepiece shapely soundfile sqlalchemy statsmodels tiktoken
tokenizers uv uvloop wandb
"""


def is_for_cpu(distribution: str) -> bool:
    """Whether it is one of these, or says so in its name."""
    return distribution in _NAMES.split() or "cpu" in distribution.split("-")
