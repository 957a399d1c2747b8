"""spaCy, whose encoder of tokens takes Thinc's own kernels, against the same weights on the CPU."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial

TEXT = "A few words are enough for each layer to see its neighbours."
TOLERANCE = 0.05


def prove(trial):
    # type: (Trial) -> None
    import spacy

    trial.imported(spacy)
    trial.report(step="the making of a tiny model")
    on_cpu = _pipeline(spacy)
    weights, expected = on_cpu.to_bytes(), on_cpu(TEXT).tensor.tolist()
    if spacy.prefer_gpu():
        trial.use_gpu()
    else:
        trial.use_cpu("spacy.prefer_gpu() is False")

    def compute():
        # type: () -> tuple[Any, bool]
        tensor = _pipeline(spacy).from_bytes(weights)(TEXT).tensor
        return tensor, hasattr(tensor, "__cuda_array_interface__")

    trial.check("token encoder", compute, [], expected, TOLERANCE)


def _pipeline(spacy):
    # type: (Any) -> Any
    pipeline = spacy.blank("en")
    pipeline.add_pipe("tok2vec")
    pipeline.initialize()
    return pipeline
