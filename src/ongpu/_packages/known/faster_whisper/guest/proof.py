"""faster-whisper, which loads CTranslate2's tiny model on the device that it chooses by itself."""

import os

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import faster_whisper
    import tokenizers

    trial.imported(faster_whisper)

    def load(folder, device):
        # type: (str, str) -> Any
        # Without this file it would download one.
        tokenizers.Tokenizer(tokenizers.models.BPE()).save(os.path.join(folder, "tokenizer.json"))
        return faster_whisper.WhisperModel(folder, device=device).model

    trial.load("ctranslate2").check_encoder(trial, load)
