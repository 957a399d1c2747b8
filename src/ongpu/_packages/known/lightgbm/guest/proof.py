"""LightGBM. Asked for CUDA, it either trains there or fails."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial

NO_GPU = ("no CUDA-capable device", "CUDA driver version is insufficient")


def prove(trial):
    # type: (Trial) -> None
    import lightgbm
    import numpy

    trial.imported(lightgbm)
    rows, labels = trial.load("xgboost").steps()
    features = numpy.array(rows)

    def compute(device):
        # type: (str) -> tuple[Any, bool]
        settings = {"device_type": device, "learning_rate": 1, "num_leaves": 8, "verbosity": -1}
        booster = lightgbm.train(settings, lightgbm.Dataset(features, numpy.array(labels)), 2)
        return booster.predict(features), "[device_type: cuda]" in booster.model_to_string()

    device = "cpu"
    try:
        compute("cuda")
    except lightgbm.basic.LightGBMError as error:
        if "not enabled in this build" in str(error):
            trial.use_cpu("this build has no CUDA support", "cpu-only-build")
        elif any(words in str(error) for words in NO_GPU):
            trial.use_cpu(str(error))
        else:
            raise
    else:
        device = "cuda"
        trial.use_gpu()
    trial.check("training", compute, [device], labels)
