"""The log lines of FlashAttention."""

from ongpu._packages.signs import Sign, also, guess

SIGNS = {
    "companion-mismatch": (
        also("other-release", r"DLL load failed while importing flash_attn\w{0,10}\b.{0,30}?procedure could not"),
        also(
            "no-compiled-part",
            r"No module named .flash_attn_2_cuda\b",
            r"DLL load failed while importing flash_attn\w{0,10}\b",
            r"No module named .flash_attn\.\w",
        ),
        also("fails-at-import", r"packages[\\/]flash_attn<FAILS_AT_IMPORT>"),
        guess(r"flash.attn", "<MISMATCHED>", "<TOO_OLD>", r"built (?:for|against) a different", odds=56),
    ),
    "device-not-selected": (also("data-on-cpu", r"Could not run .flash_attn::\w{1,40}. with arguments from the .CPU"),),
    "gpu-lacks-feature": (
        also("attention", r"FlashAttention only supports? (?:Ampere|Turing|Hopper)"),
        also("operation", r"Error: [\w ]{1,40}only supported in FlashAttention 3"),
    ),
    "gpu-too-new": (
        Sign(
            r"flash_fwd_launch_template\.h:\d{1,4}\): invalid argument",
            "FlashAttention's kernel for Hopper was started on a newer GPU.",
            "possible",
        ),
    ),
}
