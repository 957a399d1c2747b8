from ongpu._diagnose.causes import Case, Cause, Facts, Findings, Step
from ongpu._diagnose.driver_fix import driver_fix
from ongpu._diagnose.steps import as_root, on_host, restart
from ongpu._packages.signs import certain, guess, likely, possible

CAUSE = Cause(
    __name__,
    title="nouveau holds the GPU",
    explanation="""\
nouveau is the kernel's own driver for NVIDIA cards. It draws a desktop and does not run CUDA. While it holds a
card, NVIDIA's module cannot take it. NVIDIA's packages block nouveau, which takes effect once the initramfs is
rebuilt and the machine restarted.""",
    is_linux_only=True,
    explains=("driver-not-loaded", "driver-missing"),
)

_BLOCK = r"printf 'blacklist nouveau\nblacklist nova_core\n' > /etc/modprobe.d/blacklist-nouveau.conf"


def check(case: Case) -> Findings:
    held = [card for card in case.cards if card.driver in ("nouveau", "NovaCore", "nova_core")]
    if not case.fails_vaguely or not held or len(held) < len(case.cards):
        return
    driver = case.snapshot.driver
    if case.lacks_module and driver.installed_module.is_absent and not driver.cuda.is_absent:
        return  # nouveau only stands in for a module that was not built, and blocking it would leave no display.
    evidence = [f"{card.address} is bound to {card.driver}" for card in held]
    if file := (driver.blacklisted.value or {}).get("nouveau"):
        evidence.append(f"{file} blocks nouveau, but it was loaded before that applied")
    facts = case.facts.about(file=file, state="no-driver" if driver.cuda.is_absent else None)
    yield CAUSE.found(facts, f"nouveau, which does not run CUDA, holds the {case.gpu_name}", evidence)


def fix(facts: Facts) -> list[Step]:
    if facts.state == "no-driver":  # The packages block nouveau themselves.
        return driver_fix(facts)
    block = [] if facts.file else [as_root("Keep nouveau from loading.", "sh", "-c", _BLOCK)]
    if "pacman" in facts.tools:
        rebuild = ["mkinitcpio", "-P"]
    elif {"dnf", "yum", "zypper"} & set(facts.tools):
        rebuild = ["dracut", "--force"]
    else:
        rebuild = ["update-initramfs", "-u"]
    return on_host(facts, [*block, as_root("Rebuild the initramfs.", *rebuild), restart()])


SIGNS = (
    certain(
        "nouveau holds the card.",
        r"Nouveau kernel driver is currently in use",
        r"is already bound to nouveau",
        r"Kernel driver in use: nouveau",
        r"configuration: driver=nouveau",
    ),
    # The installer lists nouveau among its guesses whenever the module does not load.
    likely(
        "Another driver, usually nouveau, took the card first.",
        r"NVIDIA probe routine was not called|driver such as:? (?:NVRM: )?(?:rivafb, nvidiafb, or )?nouveau",
        unless=r"Unable to load the kernel module",
        odds=60,
    ),
    possible("nouveau stands in for NVIDIA's module.", r"Falling back to nouveau"),
    likely(
        "nouveau is loaded.",
        r"nouveau \d{4}:[0-9a-f]{2}:[0-9a-f]{2}\.\d|\bnouveau \d{6,8} \d",
        needs="<SMI_CANNOT_TALK>|<NO_DEVICE>|could not insert .nvidia",
    ),
    possible(
        "The module finds no free card when nouveau holds it.",
        r"could not insert .nvidia\w{0,12}.: No such device|Unable to load the kernel module .nvidia",
        odds=65,
    ),
    possible("NVIDIA's module does not load while nouveau holds the card.", "<SMI_CANNOT_TALK>", odds=42),
    possible(
        "nouveau took the GPU.",
        r"nouveau \d{4}:[0-9a-f]{2}:[0-9a-f]{2}\.\d: (?:DRM|NVIDIA)",
        severity="warning",
        is_fallback=True,
    ),
    possible(
        "nouveau is loaded.",
        r"\bnouveau \d{6,8} \d|configuration files to disable Nouveau are already present",
        severity="warning",
        is_fallback=True,
    ),
    guess(r"nouveau", r"is loaded|conflict|must be disabled"),
)
