"""A visit to one node of a fleet. All that it learns goes home as one line."""

import json
import os
import signal
import time
from typing import Optional

from .bench import measure_gpus
from .driver import TIME_LIMIT
from .driver_proof import prove_driver
from .environment import InterpreterError, ask_interpreter
from .facts import Json
from .machine import probe_machine
from .redact import redactor_for_this_machine

MARKER = "ongpu-node "


def visit(seconds: int, prove: bool, interpreter: Optional[str]) -> None:
    """Probe this node and print the line. `interpreter` is that of a shared environment, which must start here."""
    signal.alarm(seconds + 5)  # A visit that hangs must not outlive whoever gave up on it.
    deadline = time.monotonic() + seconds
    facts = probe_machine(os.environ, time_limit=max(TIME_LIMIT, seconds / 4))
    report: Json = {"facts": facts}
    if interpreter:
        try:
            ask_interpreter(interpreter)
        except InterpreterError as error:
            report["interpreter_fault"] = str(error) if os.path.exists(interpreter) else "is not there"
    if prove and facts["driver"]["cuda"].get("value", {}).get("devices"):
        # Each step leaves time to report that it hung.
        report["proofs"] = prove_driver((deadline - time.monotonic()) / 3)
        if all(proof["ok"] for proof in report["proofs"]):
            report["measured"] = measure_gpus((deadline - time.monotonic()) * 2 / 3, brief=True)
    print("\n" + MARKER + json.dumps(redactor_for_this_machine().clean(report)))
