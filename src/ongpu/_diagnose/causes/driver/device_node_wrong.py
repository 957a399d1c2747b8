from ongpu._diagnose.case import node_fault
from ongpu._diagnose.causes import Case, Cause, Facts, Findings, Step
from ongpu._diagnose.steps import by_hand, create_device_nodes
from ongpu._packages.signs import possible

CAUSE = Cause(
    __name__,
    title="The driver's device nodes are missing or are something else",
    explanation="""\
Programs reach the driver through /dev/nvidiactl and one /dev/nvidiaN for each GPU. When one is missing, has another
device mounted over it, or was made with the wrong number, CUDA finds no GPU although the driver runs.""",
    is_linux_only=True,
    explains=("uvm-unavailable", "container-lost-gpu", "device-permission"),
)


def check(case: Case) -> Findings:
    if not case.fails_vaguely:
        return
    control = [node for node in case.nodes if node.path == "/dev/nvidiactl"]
    # Masking some GPUs' nodes is how sandboxes share a machine.
    gpu_nodes = case.gpu_nodes if all(map(node_fault, case.gpu_nodes)) else []
    wrong = {node.path: fault for node in control + gpu_nodes if (fault := node_fault(node))}
    if wrong:
        summary = f"Something else stands in place of the driver's {', '.join(wrong)}"
        yield CAUSE.found(case.facts.about(state="wrong"), summary, [*wrong.values(), *case.answer()])
        return
    driver = case.snapshot.driver
    is_expected = driver.running_module.value and case.status and not case.in_container and not case.nvml_devices
    if is_expected and not driver.device_nodes.is_unknown and not (control and case.gpu_nodes):
        evidence = ["there is no /dev/nvidiactl" if not control else "there is no /dev/nvidia0", *case.answer()]
        yield CAUSE.found(case.facts, "The driver's device nodes are missing", evidence, confidence="possible")


def fix(facts: Facts) -> list[Step]:
    if facts.state != "wrong":
        return create_device_nodes(facts)
    if facts.container:
        return [by_hand("Start the container again with the GPU, and mount nothing over /dev/nvidia*.")]
    remove = by_hand("Unmount or remove those nodes. `findmnt | grep nvidia` shows mounts.")
    return [remove, *create_device_nodes(facts)]


SIGNS = (
    possible(
        "A device node of the driver is missing.", r"/dev/nvidia(?:ctl|0)\b.{0,40}?No such file or directory", odds=55
    ),
    possible("The module runs, and the GPU's node was never created.", "<NO_NODE>", odds=50),
)
