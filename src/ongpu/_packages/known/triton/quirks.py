"""What is special to Triton in a diagnosis."""

from ongpu._model.step import Step
from ongpu._packages.quirks import Quirks

RUN_EAGERLY = Step(reason="Have torch.compile run the code as it is.", env={"TORCH_COMPILE_DISABLE": "1"}, manual=True)

QUIRKS = Quirks(
    judged_by_files=("triton",),
    serves="torch.compile",
    cache_folders={"triton": "~/.triton/cache"},
    advice={"gpu-lacks-feature": (RUN_EAGERLY,)},
)
