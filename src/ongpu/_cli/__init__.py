"""One module per verb: parse, call a job, render."""

import gc

gc.set_threshold(200_000)  # Start-up makes many objects and no garbage, from the first import on.
