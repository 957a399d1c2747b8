from collections.abc import Iterator

from ongpu._diagnose.case import Case
from ongpu._diagnose.cause import Cause
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.steps import by_hand, on_host, restart
from ongpu._model.finding import Finding
from ongpu._model.step import Step
from ongpu._packages.signs import certain, likely


def check(case: Case) -> Iterator[Finding]:
    if case.fails_vaguely and case.cards and all(card.driver in ("vfio-pci", "pci-stub") for card in case.cards):
        evidence = [f"{card.address} is bound to {card.driver}" for card in case.cards]
        yield CAUSE.found(case.facts, f"The {case.gpu_name} is set aside for a virtual machine", evidence)


def fix(facts: Facts) -> list[Step]:
    reason = "Work in that virtual machine, or take the card's id out of vfio-pci's options and rebuild the initramfs."
    return on_host(facts, [by_hand(reason), restart()])


SIGNS = (
    certain(
        "The card is held for a virtual machine, so NVIDIA's module cannot take it.",
        r"NVRM: GPU .{0,20}?is already bound to (?:vfio-pci|pci-stub)",
    ),
    likely(
        "A card is held for a virtual machine.",
        r"Kernel driver in use: vfio-pci",
        needs="<SMI_CANNOT_TALK>|<NO_DEVICE>",
    ),
)

CAUSE = Cause(
    name="gpu-passed-through",
    title="The GPU is set aside for a virtual machine",
    explanation="""\
vfio-pci holds a card so that a virtual machine can have it. NVIDIA's driver on the host cannot use it meanwhile.""",
    check=check,
    fix=fix,
    signs=SIGNS,
    explains=("driver-not-loaded", "driver-missing"),
)
