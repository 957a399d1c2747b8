"""The GPU version of a Dockerfile, with nothing changed that need not be."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from ongpu._catalog.releases import Releases
from ongpu._containers.analysis.base_image import needs_of
from ongpu._containers.analysis.builds import Builds
from ongpu._containers.analysis.contents import found_at
from ongpu._containers.analysis.stages import stage_contents
from ongpu._containers.analysis.verdict import judge
from ongpu._containers.files.compose import is_compose
from ongpu._containers.files.dockerfile import Dockerfile, Stage
from ongpu._containers.files.source import Edit, Source, Word
from ongpu._containers.writing.rewrites import base_rewrite, part_rewrite
from ongpu._containers.writing.splices import Obstacle, Rewrite
from ongpu._model.container_files import Change, Conversion
from ongpu._model.errors import InputError
from ongpu._model.finding import Finding, by_severity
from ongpu._model.snapshot import Machine
from ongpu._model.target import Target
from ongpu._system.backups import change_with_backup
from ongpu._system.text import decode

_NEAR = 400  # Characters after an archive's name, within which a checksum is taken for its own.
_OF_THE_MACHINE = ("driver-too-old", "gpu-too-old", "gpu-too-new")


def convert(
    path: Path, machines: Sequence[Machine], *, build_args: Mapping[str, str], write: bool = False
) -> tuple[Conversion, bytes]:
    """With the converted file, in its own encoding."""
    original = Source.read(path, "a Dockerfile")
    if is_compose(original):
        raise InputError(
            f"{path} is a Compose file, and `convert` takes a Dockerfile.",
            "`ongpu container check` says what this one lacks.",
        )
    converter = _Converter(Dockerfile(original, build_args, path.parent), list(map(Target.of, machines)))
    converter.apply(converter.frameworks)
    converter.apply(converter.bases)  # What the frameworks need is known only now.
    source, findings = converter.dockerfile.source, converter.findings()
    if all(machine.is_here for machine in machines):  # An image is often built for another machine than this.
        findings = [replace(one, severity="warning") if one.cause in _OF_THE_MACHINE else one for one in findings]
    if not any(machine.snapshot.gpus for machine in machines) and source.data != original.data:
        summary = "No GPU is known here, so the result was not fitted to one. --gpu and --driver name one"
        findings.append(Finding(cause="could-not-check", severity="note", summary=summary))
    before, after = (decode(one.data).split("\n") for one in (original, source))
    lines = enumerate(zip(before, after, strict=True), start=1)
    conversion = Conversion(
        file=str(path),
        text="\n".join(after),
        diff=_diff(original, source),
        changes=[Change(line=number, before=old, after=new) for number, (old, new) in lines if old != new],
        findings=by_severity(findings),
    )
    if write and conversion.changes:
        if not path.is_file():
            raise InputError(
                f"{path} is no regular file, so --write cannot replace it.", "Redirect the output instead."
            )
        conversion.backup = str(change_with_backup(path, original.data, source.data))
        conversion.written = True
    return conversion, source.data


def _diff(before: Source, after: Source) -> str:
    """As `patch` and `git apply` take it, line ends and all."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", one.text) for one in (before, after))
    lines = difflib.unified_diff(old, new, before.name, after.name)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


class _Converter:
    def __init__(self, dockerfile: Dockerfile, targets: Sequence[Target]) -> None:
        self.dockerfile, self._targets, self._shelf = dockerfile, targets, Releases()
        self._left: list[Finding] = []
        self._contents = cache(lambda stage: stage_contents(self.dockerfile, stage))

    def _stages(self) -> list[Stage]:
        """A file with a stage for the GPU means its stage for the CPU to stay so."""
        stages = self.dockerfile.stages
        has_gpu_stage = any(re.search("gpu|cuda", one.name) for one in stages)
        return [one for one in stages if not (has_gpu_stage and "cpu" in one.name)]

    def frameworks(self) -> Iterator[Rewrite]:
        for stage in self._stages():
            contents = self._contents(stage)
            builds = Builds(self._targets, contents, self._shelf)
            for part in contents.parts:
                try:
                    yield part_rewrite(part, contents, builds)
                except Obstacle as obstacle:
                    self._leave(part.word, str(obstacle), obstacle.fix)

    def bases(self) -> Iterator[Rewrite]:
        """Stages that start from one FROM line must agree on it. One that only fetches or installs needs no CUDA."""
        stages, results = self._stages(), self.dockerfile.results()
        for base in {stage.base.start: stage.base for stage in stages}.values():
            alike = {one: self._contents(one) for one in stages if one.base is base}
            needs = [
                need
                for stage, contents in alike.items()
                for need in needs_of(contents, Builds(self._targets, contents, self._shelf))
                if need.compiler or stage in results
            ]
            yield base_rewrite(list(alike.values()), needs, self._targets)

    def apply(self, propose: Callable[[], Iterator[Rewrite]]) -> None:
        """A rewrite is made whole or not at all."""
        rewrites = [one for one in propose() if one.splices]
        edits: set[Edit] = set()
        for rewrite in rewrites:
            if reason := self._objection(rewrite, rewrites):
                self._leave(rewrite.subject, reason, f"Change it by hand: {rewrite.in_words}.")
            else:
                edits.update(filter(None, rewrite.edits))
                for word in self._checksummed(rewrite):
                    self._leave(word, "the checksum is still that of the CPU archive", "Put in the GPU archive's.")
        if edits:
            old = self.dockerfile
            self.dockerfile = Dockerfile(old.source.edited(edits), old.build_args, old.context)

    def _checksummed(self, rewrite: Rewrite) -> Iterator[Word]:
        archives = [splice.word for splice in rewrite.splices]
        for stage in self.dockerfile.stages if rewrite.is_of_archive else ():
            yield from (one.sources[0] for one in stage.copies if one.has_checksum and one.sources[0] in archives)
            sums = (one.words[0] for one in stage.commands if re.fullmatch(r"(?:sha\d*|md5)sum", one.program))
            yield from (word for word in sums if any(0 < word.start - one.start < _NEAR for one in archives))

    def _objection(self, rewrite: Rewrite, others: Sequence[Rewrite]) -> str | None:
        if elsewhere := [one.word for one in rewrite.splices if one.word.source is not self.dockerfile.source]:
            return f"its build is chosen in {elsewhere[0].place}, and only the Dockerfile is converted"
        edits = list(filter(None, rewrite.edits))
        if len(edits) < len(rewrite.splices):
            return "what must change is put together from several places, or given from outside"
        foreign = {edit for other in others for edit in other.edits if edit}
        if any(one != edit and one.start < edit.end and edit.start < one.end for one in foreign for edit in edits):
            return "it shares a variable with something that needs another value"
        replaced = {at for edit in edits for at in range(edit.start, edit.end)}
        meant = {one.word.start for other in others for one in other.splices}
        stages = self.dockerfile.stages
        named = [*self.dockerfile.from_words, *(word for one in stages for copy in one.copies for word in copy.sources)]
        if shared := [word for word in named if word.start not in meant and replaced & set(word.text.origins)]:
            return f"it shares a variable with {shared[0].place}, where the new value may name nothing"
        return None

    def _leave(self, word: Word, reason: str, fix: str) -> None:
        finding = found_at(word, "cpu-only-build", f"Not converted: {reason}", fix=fix)
        self._left += [] if finding in self._left else [finding]

    def findings(self) -> list[Finding]:
        """What was left, and what `check` would say of the result."""
        stage = self._stages()[-1]
        contents = self._contents(stage)
        judged = judge(contents, stage, stage.job_settings, self._targets, self._shelf)
        said = {one.evidence[0] for one in self._left}
        return [*self._left, *(one for one in judged if one.evidence[0] not in said)]
