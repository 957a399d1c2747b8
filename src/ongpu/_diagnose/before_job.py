"""The faults for which `run` does not start a job."""

from ongpu._diagnose.machine import diagnose_machine
from ongpu._model.finding import Finding
from ongpu._model.snapshot import Snapshot

_CURED_BY_OPTIRUN = ("driver-not-loaded", "driver-missing")  # It loads the module, and adds the driver's folder.


def blocking_faults(snapshot: Snapshot, *, has_optirun: bool) -> list[Finding]:
    """What shows that no GPU can work. What could not be checked is no reason to hold a job back."""
    hybrid = snapshot.hybrid.value
    if has_optirun and hybrid and hybrid.bbswitch == "off":
        return []
    excused = ["could-not-check"]
    if has_optirun:
        excused += _CURED_BY_OPTIRUN
    errors = [finding for finding in diagnose_machine(snapshot) if finding.severity == "error"]
    return [error for error in errors if error.cause not in excused]
