"""Whether a Dockerfile, a Compose file or a local image fits the target."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from ongpu._catalog.images import tables
from ongpu._catalog.releases import Releases
from ongpu._containers.analysis.baked_in import value_of
from ongpu._containers.analysis.contents import Contents
from ongpu._containers.analysis.service import RESERVE, asks_for_gpu, numbering_findings, service_findings
from ongpu._containers.analysis.stages import image_contents, stage_contents
from ongpu._containers.analysis.verdict import judge
from ongpu._containers.files.compose import Value, is_compose, read_services, service_settings
from ongpu._containers.files.dockerfile import Dockerfile, Stage
from ongpu._containers.files.source import UNKNOWN, Source, Word
from ongpu._diagnose.readiness import readiness
from ongpu._diagnose.steps import by_hand
from ongpu._model.container_files import Check
from ongpu._model.errors import InputError
from ongpu._model.finding import Finding, by_severity, has_error
from ongpu._model.snapshot import Machine
from ongpu._model.target import Target
from ongpu._packages.images import image_rules

_USUAL_FILES = "compose.yaml compose.yml docker-compose.yaml docker-compose.yml Dockerfile Containerfile"
_FILE_NAME = r"(?i)^[./~]|^-$|dockerfile|containerfile|\.(?:ya?ml|def)$"


def check(
    subjects: Sequence[str],
    machines: Sequence[Machine],
    *,
    build_args: Mapping[str, str],
    stage: str | None = None,
    engine: str | None = None,
) -> Check:
    """`subjects` is a file, a folder that has one, an image's name, or several Compose files."""
    targets = [Target.of(machine) for machine in machines]
    checker, first = _Checker(targets), subjects[0]
    is_image = engine or first.endswith(".sif") or not (os.path.lexists(first) or re.search(_FILE_NAME, first))
    paths = [] if is_image else [_file_at(Path(one)) for one in subjects]
    source = None if is_image else Source.read(paths[0], "a Dockerfile or a Compose file")
    if source and is_compose(source):
        if not paths[0].is_file():
            raise InputError("A Compose file names others by its own place.", "Give its path, and not a pipe.")
        checker.compose(read_services(paths))
    elif len(subjects) > 1:
        raise InputError("Only Compose files can be checked together.", "Check each of the others by itself.")
    elif source:
        dockerfile = Dockerfile(source, build_args, paths[0].parent)
        built = dockerfile.stage(stage)
        checker.image(stage_contents(dockerfile, built), built, built.job_settings)
    else:
        from ongpu._jobs.container.local_image import judge_local_image

        checker.judged, checker.findings = judge_local_image(first, engine, machines)
    findings = by_severity([*checker.findings, *_unknown_targets(targets), *_assumptions(machines)])
    is_unsure = any(one.cause == "could-not-check" and one.severity == "warning" for one in findings)
    return Check(
        subject=source.name if source else first,
        fits=False if has_error(findings) else None if is_unsure else True,
        judged=list(filter(None, dict.fromkeys(checker.judged))),
        findings=findings,
        targets=targets,
    )


def _file_at(path: Path) -> Path:
    if str(path) == "-":
        return Path("/dev/stdin")
    if not os.path.isdir(path):
        return path
    found = next((path / name for name in _USUAL_FILES.split() if (path / name).is_file()), None)
    if found is None:
        raise InputError(f"The folder {path} has no Compose file or Dockerfile.", "Name a file or an image.")
    return found


def _unknown_targets(targets: Sequence[Target]) -> Iterator[Finding]:
    for target in targets:
        if not (target.gpus and target.driver):
            lack = "driver" if target.gpus else "GPU"
            yield Finding(
                cause="could-not-check",
                severity="warning",
                summary=f"No {lack} is known for {target.name}, so nothing was judged against one",
                fix=[by_hand("Name the machine that it is for, with --gpu and --driver or with --machine.")],
            )


def _assumptions(machines: Sequence[Machine]) -> list[Finding]:
    described = [one for one in machines if one.snapshot.origin == "described"]
    return [one for one in readiness(described).findings if one.cause == "driver-assumed"] if described else []


class _Checker:
    def __init__(self, targets: Sequence[Target]) -> None:
        self._targets, self._shelf = targets, Releases()
        self.findings: list[Finding] = []
        self.judged: list[str] = []

    def image(self, contents: Contents, stage: Stage | None, settings: Mapping[str, Word]) -> None:
        found = judge(contents, stage, settings, self._targets, self._shelf)
        self.findings += [one for one in found if one not in self.findings]  # Services may share an image.
        self.judged += [contents.base.shown, *(part.label for part in contents.parts)]

    def compose(self, services: Mapping[str, Value]) -> None:
        """Those that ask for a GPU or are made for one are judged. Failing those, any with a framework."""
        images = {name: _service_image(service) for name, service in services.items()}
        chosen = [name for name, service in services.items() if asks_for_gpu(service)]
        has_reservation = bool(chosen)
        chosen += [name for name, (contents, _) in images.items() if name not in chosen and _is_for_gpu(contents)]
        for name in chosen or [name for name, (contents, _) in images.items() if contents.parts]:
            self._service(name, services[name], *images[name], is_sure=not has_reservation)
        if not self.judged:
            summary, evidence = "No service reserves a GPU", [f"{one.place}: {name}" for name, one in services.items()]
            cause = "container-no-gpu-access"
            self.findings.append(Finding(cause=cause, summary=summary, evidence=evidence[:8], fix=[by_hand(RESERVE)]))

    def _service(self, name: str, service: Value, contents: Contents, stage: Stage | None, *, is_sure: bool) -> None:
        """Beside services that have a GPU, one with none and a plain base may be meant for the CPU."""
        has_own_start = {"command", "entrypoint"} & service.fields.keys()
        inherited = {} if stage is None else stage.settings if has_own_start else stage.job_settings
        settings = inherited | service_settings(service)
        if service.get("platform").text:
            contents.platform = service.get("platform").word
        is_plain = contents.image.kind == "plain"
        names_gpus = "NVIDIA_VISIBLE_DEVICES" in settings or "env_file" in service.fields or not is_plain
        uses_loaders = _may_use_loaders(contents)
        found = list(service_findings(name, service, names_gpus=names_gpus, uses_loaders=uses_loaders))
        if is_plain and not (is_sure or asks_for_gpu(service)):
            self.findings.append(replace(found[0], severity="warning"))
            return
        self.image(contents, stage, settings)
        self.findings += [*found, *numbering_findings(name, service, settings)]


def _is_for_gpu(contents: Contents) -> bool:
    name = contents.base.value
    if name.startswith(tuple(tables().gpu_publishers)) or re.search(r"(?<![a-z])(?:gpu|cuda|cu1\d\d)(?![a-z])", name):
        return True
    return any(not part.is_cpu for part in contents.parts)


def _may_use_loaders(contents: Contents) -> bool:
    """Whether it may hold data loaders, which pass their batches through shared memory."""
    if contents.parts:
        return any(part.rules.needs_shared_memory for part in contents.parts)
    patterns = [rules.images_built_on_it for rules in image_rules().values() if rules.needs_shared_memory]
    is_named_so = any(re.search(pattern, contents.base.value) for pattern in patterns if pattern)
    return contents.image.kind != "unknown" or is_named_so


def _service_image(service: Value) -> tuple[Contents, Stage | None]:
    build = service.get("build")
    if not (build.text or build.fields):
        return image_contents(service.get("image").word), None
    context = build.folder / (build.text or build.get("context").text or ".")
    path = context / (build.get("dockerfile").text or "Dockerfile")
    if inline := build.get("dockerfile_inline").text:
        source = Source(f"{build.place} (inline)", inline.replace(UNKNOWN, "$UNSET").encode(errors="replace"))
    elif UNKNOWN not in str(path) and os.path.isfile(path):
        source = Source.read(path, "a Dockerfile")
    else:
        missing = Word.given(str(path), build.place)
        return replace(image_contents(service.get("image").word), unread=[missing]), None
    given = {name: value_of(word) for name, word in build.get("args").settings().items()}
    dockerfile = Dockerfile(source, {name: value for name, value in given.items() if value != UNKNOWN}, context)
    stage = dockerfile.stage(build.get("target").text)
    return stage_contents(dockerfile, stage), stage
