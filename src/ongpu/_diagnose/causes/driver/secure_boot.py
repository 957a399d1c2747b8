from ongpu._diagnose.causes import Case, Cause, Facts, Findings, Severity, Step
from ongpu._diagnose.steps import as_root, by_hand, on_host, restart
from ongpu._packages.signs import certain, guess, likely, possible

CAUSE = Cause(
    __name__,
    title="Secure Boot rejects the kernel module",
    explanation="""\
With Secure Boot on, the kernel loads only modules that are signed with a key that it trusts. A module that DKMS or
akmods built is signed with the machine's own key, which must be enrolled once. Until then modprobe says "Key was
rejected by service".""",
    is_linux_only=True,
    explains=("driver-not-loaded", "nouveau-active"),
)


def check(case: Case) -> Findings:
    module = case.snapshot.driver.installed_module.value
    if not case.lacks_module or not case.snapshot.system.secure_boot.value or module is None:
        return
    logged = case.logged("key was rejected", "unsigned module", "unavailable key")
    is_blocked = "nvidia" in (case.snapshot.driver.blacklisted.value or {})
    evidence = ["Secure Boot is on", f"the module {module.version} is on the disk, and not loaded", *logged]
    if logged or module.signed is False:
        evidence += ["the module is not signed"] if module.signed is False else []
        yield CAUSE.found(case.facts, "Secure Boot rejects the driver's kernel module", evidence)
    # A module that has logged anything was let in.
    elif not is_blocked and not case.logged("nvrm") and not any(card.driver for card in case.cards):
        summary = "Secure Boot may not trust the key that signed the driver's kernel module"
        # Most systems keep the log, which would name the rejection, from users.
        severity: Severity = "error" if case.snapshot.driver.kernel_log.is_unknown else "warning"
        yield CAUSE.found(case.facts, summary, evidence, severity, "likely")


def fix(facts: Facts) -> list[Step]:
    names = {facts.distro.id, *facts.distro.like} if facts.distro else set()
    if "akmods" in facts.tools:
        key = "/etc/pki/akmods/certs/public_key.der"
        sign = [
            as_root("Make a key.", "kmodgenca", "-a"),
            as_root("Sign the module.", "akmods", "--force", "--rebuild"),
        ]
    else:
        key = "/var/lib/shim-signed/mok/MOK.der" if "ubuntu" in names else "/var/lib/dkms/mok.pub"
        sign = [by_hand("If the module is not signed, reinstall the driver's DKMS package, which signs it.")]
    steps = [
        *sign,
        as_root("Enrol the key. It asks for a password to use once.", "mokutil", "--import", key),
        restart('Restart and choose "Enroll MOK". Or turn Secure Boot off in the firmware.'),
    ]
    return on_host(facts, steps)


SIGNS = (
    certain(
        "The kernel refused a module that no trusted key has signed.",
        r"Key was rejected by service",
        r"Required key not available",
        r"Loading of (?:unsigned module|module with unavailable key) is rejected",
        r"unsigned module loading is restricted",
        r"Loading of unsigned modules? is restricted",
        needs=r"nvidia|modprobe",
    ),
    likely(
        "The module's key is not one that the kernel trusts.",
        r"not signed with a (?:trusted key|key that is trusted)|signed by a key that is not trusted",
        needs="<SMI_CANNOT_TALK>|kernel module failed to load|Unable to load the kernel module",
    ),
    likely(
        "Secure Boot is on, and the driver's module does not run.",
        r"Secure Boot(?: is|:)? enabled|Kernel is locked down from EFI",
        needs="<SMI_CANNOT_TALK>|<NO_MODULE>|could not insert .nvidia",
        unless=r"Module nvidia\S{0,12} not found",
    ),
    likely(
        "A kernel that Secure Boot has locked down refuses an unsigned module like this, even to root.",
        r"could not insert .nvidia\w{0,12}.: Operation not permitted",
    ),
    possible(
        "Secure Boot may have refused the module.",
        "<SMI_CANNOT_TALK>|Unable to load the kernel module .nvidia",
        odds=58,
    ),
    likely(
        "The installer could not load its module, and Secure Boot is on.",
        r"kernel module failed to load.{0,40}?Secure boot is enabled",
    ),
    guess(r"Secure Boot", r"is enabled|rejected|signature|signed"),
)
