"""XGBoost, which falls back to the CPU with only a warning. Its saved settings tell where it trained."""

import json

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import numpy
    import xgboost

    trial.imported(xgboost)
    rows, labels = steps()
    data = xgboost.DMatrix(numpy.array(rows), label=labels)
    settings = {"max_depth": 3, "eta": 1, "lambda": 0, "tree_method": "hist"}  # type: dict[str, Any]
    if not xgboost.build_info()["USE_CUDA"]:
        trial.use_cpu("this build has no CUDA support", "cpu-only-build")
    elif not _finds_gpu(xgboost, data):
        trial.use_cpu("XGBoost finds no GPU, and trains on the CPU")
    else:
        trial.use_gpu()
        settings.update(_on_gpu(xgboost))

    def compute():
        # type: () -> tuple[Any, bool]
        booster = xgboost.train(settings, data, 2)
        return booster.predict(data), _is_on_gpu(booster)

    trial.check("training", compute, [], labels)


def steps():
    # type: () -> tuple[list[list[float]], list[float]]
    """Rows with labels that a tree of depth 3 learns exactly."""
    rows = [[float(number >> bit & 1) for bit in range(3)] for number in range(512)]
    return rows, [4 * row[0] - 2 * row[1] + row[2] for row in rows]


def _finds_gpu(xgboost, data):
    # type: (Any, Any) -> bool
    try:
        return _is_on_gpu(xgboost.train(_on_gpu(xgboost), data, 1))
    except xgboost.core.XGBoostError as error:
        if "at least one device" in str(error):  # Before 2.0 it does not fall back.
            return False
        raise


def _on_gpu(xgboost):
    # type: (Any) -> dict[str, str]
    return {"tree_method": "gpu_hist"} if xgboost.__version__.startswith("1.") else {"device": "cuda"}


def _is_on_gpu(booster):
    # type: (Any) -> bool
    general = json.loads(booster.save_config())["learner"]["generic_param"]
    return bool(general["device"].startswith("cuda")) if "device" in general else int(general["gpu_id"]) >= 0
