"""What differs when the environment under study is an image's."""

from msgspec.structs import replace

from ongpu._diagnose.steps import by_hand
from ongpu._model.finding import Finding
from ongpu._model.snapshot import Gpu, Snapshot
from ongpu._model.step import Step


def on_host(image: Snapshot, host: Snapshot) -> Snapshot:
    """The image as it would run there: the host's GPUs and driver, and its own C library, tools and packages."""
    return replace(
        host,
        system=replace(host.system, glibc=image.system.glibc),
        environment=image.environment,
        variables=image.variables,
        compilers=image.compilers,
        toolkits=image.toolkits,
    )


def knowing_host(snapshot: Snapshot, host_gpus: list[Gpu]) -> Snapshot:
    """A container that sees no GPU, even on the bus, is still on a host that has one."""
    unseen = [replace(gpu, visible=False) for gpu in host_gpus]
    return replace(snapshot, gpus=snapshot.gpus or unseen)


def for_image(findings: list[Finding], image: str) -> list[Finding]:
    """Reword the fixes that were worked out inside: pasted here, they would change the host and not the image."""
    return [replace(finding, fix=[_for_image(step, finding, image) for step in finding.fix]) for finding in findings]


def _for_image(step: Step, finding: Finding, image: str) -> Step:
    if step.argv and not finding.frameworks:  # It mends the machine.
        return step
    if step.argv[:2] == ["ongpu", "up"]:
        words = step.argv[2:]
        kept = [word for at, word in enumerate(words) if "--env" not in words[max(at - 1, 0) : at + 1]]
        return Step(reason="Write a Dockerfile with the build that fits.", argv=["ongpu", "container", "new", *kept])
    if step.argv[:2] == ["ongpu", "verify"]:
        return replace(step, argv=[*step.argv, "--image", image])
    return replace(step, reason=f"In the image: {step.reason}", manual=True) if step.command else step


def on_musl() -> Finding:
    return Finding(
        cause="library-missing",
        summary="NVIDIA's driver needs glibc, and this image has musl",
        evidence=["it has /lib/ld-musl-*, as Alpine does, and no glibc"],
        fix=[by_hand("Build it on an image with glibc, such as Debian's or Ubuntu's.")],
    )
