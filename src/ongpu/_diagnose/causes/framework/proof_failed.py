from ongpu._diagnose.causes import Cause
from ongpu._diagnose.package_fix import fitting_build

CAUSE = Cause(
    __name__,
    title="The framework failed its proof",
    explanation="""\
`ongpu verify` has each framework compute on the GPU, and checks the answer and the device. This one crashed, ran
out of time, gave a wrong answer or used the CPU, and nothing that could be read from outside says why. Its own last
words are in the evidence.""",
    is_last_resort=True,
)


fix = fitting_build
