"""Whether a local image fits the targets, by its configuration and by what is in it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ongpu._catalog.releases import Releases
from ongpu._containers.analysis.baked_in import FROM_HOST, setting_findings
from ongpu._containers.analysis.base_image import base_findings
from ongpu._containers.analysis.builds import Builds
from ongpu._containers.analysis.contents import ImageContents, ImagePart, found_at, unchecked_at
from ongpu._containers.files.source import Word
from ongpu._containers.guest_messages import GuestRequest
from ongpu._containers.image_names import ImageFacts
from ongpu._containers.inside import Inside, NotSeen
from ongpu._model.container import Grant
from ongpu._model.diagnosis import Diagnosis
from ongpu._model.finding import Finding
from ongpu._model.snapshot import Machine, Snapshot
from ongpu._model.target import Target
from ongpu._model.versions import minor_version


def judge_local_image(name: str, engine: str | None, machines: Sequence[Machine]) -> tuple[list[str], list[Finding]]:
    """What was judged, and the findings. It is started with no GPU, so any driver in it is its own."""
    inside, targets = Inside(name, engine), list(map(Target.of, machines))
    here, env = Word.given(name, "image"), inside.image.env
    settings = {key: Word.given(f"{key}={value}", name) for key, value in env.items()}
    findings = list(setting_findings(settings, targets))
    frameworks: dict[str, str] = {}
    try:
        seen = inside.snapshot(GuestRequest(job="environment"), Grant(env={"NVIDIA_VISIBLE_DEVICES": "void"}))
    except NotSeen as error:
        findings.append(unchecked_at(here, "Only its configuration was read", str(error)))
    else:
        findings += _own_drivers(seen, here)
        for machine in machines:
            diagnosis = inside.diagnose_on(machine.snapshot, seen)
            counted = [framework for framework in diagnosis.frameworks if framework.counts]
            frameworks |= {framework.name: framework.version for framework in counted if framework.version}
            findings += [finding for finding in _about_frameworks(diagnosis, here) if finding not in findings]
    contents = _contents(here, env, list(frameworks))
    contents.platform = Word.given(inside.image.arch, name)
    findings += base_findings(contents, Builds(targets, contents, Releases()), settings)
    judged = [f"{key} {version}" for key, version in frameworks.items()]
    if contents.image.cuda:
        judged.append(f"CUDA {contents.image.cuda}")
    if not judged:
        findings.append(unchecked_at(here, "No framework and no CUDA that ongpu knows was found in it"))
    return judged, findings


def _about_frameworks(diagnosis: Diagnosis, here: Word) -> Iterator[Finding]:
    """The findings about its frameworks. The host's own faults are for `doctor`."""
    yield from (finding for finding in diagnosis.findings if finding.frameworks)
    for framework in diagnosis.frameworks:
        if framework.counts and framework.verdict == "unknown":
            yield unchecked_at(here, f"{framework.name} could not be judged in full", *diagnosis.unchecked)


def _contents(here: Word, env: Mapping[str, str], frameworks: Sequence[str]) -> ImageContents:
    """What it holds. NVIDIA's images, and all that are built on them, name their CUDA in a variable."""
    required = re.search(r"cuda>=(\d+\.\d+)", env.get("NVIDIA_REQUIRE_CUDA", ""))
    cuda = required[1] if required else minor_version(env.get("CUDA_VERSION", ""))
    parts = [ImagePart(framework=name, origin="image", word=here, is_opaque=True) for name in frameworks]
    return ImageContents(base=here, image=ImageFacts(kind="cuda", cuda=cuda) if cuda else ImageFacts(), parts=parts)


def _own_drivers(seen: Snapshot, here: Word) -> Iterator[Finding]:
    """The drivers and stubs that its loader finds. The toolkit looks after the compat one."""
    for library in seen.driver.libraries.value or ():
        where = f"{library.path}, found through {library.found_by}"
        if library.found_by != "disk" and library.kind == "stub":
            summary = "The toolkit's stub stands where the loader looks for the driver"
            yield found_at(here, "driver-stub", summary, where, fix="Remove it, or take its folder off the path.")
        elif library.found_by != "disk" and library.kind == "driver":
            summary = f"The image holds a driver of its own {library.version or ''}".rstrip()
            yield found_at(here, "driver-version-mismatch", summary, where, fix=FROM_HOST, confidence="likely")
