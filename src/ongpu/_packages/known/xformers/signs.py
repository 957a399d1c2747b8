"""The log lines of xFormers."""

from ongpu._packages.signs import Sign, also, guess, noise

SIGNS = {
    "companion-mismatch": (
        Sign(
            r"xFormers can.t load C\+\+/CUDA extensions|xFormers was built for:",
            "xFormers was built for another PyTorch, CUDA or Python.",
            "likely",
            state="extension",
            unless=r"you have [\d.]{5,9}\+cpu|Torch not compiled with CUDA",
            odds=40,
        ),
        also("other-release", r"Requires Flash-Attention version"),
        also("no-compiled-part", r"No module named .xformers\.\w"),
        Sign(
            r"xFormers wasn.{1,6}?buil[dt] with CUDA support",
            "xformers could not load its kernels, which are built for one torch.",
            "likely",
            unless=r"\d\+cpu|Torch not compiled with CUDA",
            odds=55,
        ),
        also("fails-at-import", r"packages[\\/]xformers<FAILS_AT_IMPORT>"),
        guess(r"xformers", "<MISMATCHED>", "<TOO_OLD>", r"built (?:for|against) a different", odds=56),
    ),
    "gpu-lacks-feature": (
        also(
            "operation", r"requires device with capability >.{0,60}?\(too old\)", r"cutlassF: no kernel found to launch"
        ),
    ),
    "gpu-too-new": (also("predates-gpu", r"requires device with capability <.{0,60}?\(too new\)"),),
    "harmless": (noise(r"A matching Triton is not available", "xformers does without its few Triton kernels."),),
}
