"""Convert a Dockerfile to the GPU: make each rewrite that is safe, and say what was left."""

import difflib
import logging
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, product

from ongpu._catalog.releases import Releases
from ongpu._containers.analysis.base_image import needs_of
from ongpu._containers.analysis.builds import Builds
from ongpu._containers.analysis.contents import found_at
from ongpu._containers.analysis.stages import stage_contents
from ongpu._containers.analysis.verdict import judge_image
from ongpu._containers.files.dockerfile import BuildStage, Dockerfile
from ongpu._containers.files.source import Edit, SourceFile, Word
from ongpu._containers.writing.rewrites import base_rewrite, part_rewrite
from ongpu._containers.writing.splices import Obstacle, Rewrite
from ongpu._model.container_files import Change
from ongpu._model.finding import Finding
from ongpu._model.target import Target
from ongpu._system.text import decode

log = logging.getLogger(__name__)

_NEAR = 400  # Characters after an archive's name, within which a checksum is taken for its own.


class Converter:
    def __init__(self, dockerfile: Dockerfile, targets: Sequence[Target]) -> None:
        self.dockerfile, self._targets, releases = dockerfile, targets, Releases()
        self._left: list[Finding] = []
        self._builds = cache(lambda stage: Builds(targets, stage_contents(self.dockerfile, stage), releases))

    def convert(self) -> SourceFile:
        self._apply(self._framework_rewrites())
        self._apply(self._base_rewrites())  # What the frameworks need is known only now.
        return self.dockerfile.source

    def _stages(self) -> list[BuildStage]:
        """The stages to convert. A file with a stage for the GPU means its stage for the CPU to stay so."""
        stages = self.dockerfile.stages
        has_gpu_stage = any(re.search("gpu|cuda", stage.name) for stage in stages)
        return [stage for stage in stages if not (has_gpu_stage and "cpu" in stage.name)]

    def _framework_rewrites(self) -> Iterator[Rewrite]:
        for stage in self._stages():
            builds = self._builds(stage)
            for part in builds.contents.parts:
                try:
                    yield part_rewrite(part, builds)
                except Obstacle as obstacle:
                    self._leave(part.word, str(obstacle), obstacle.fix)

    def _base_rewrites(self) -> Iterator[Rewrite]:
        """Stages that start from one FROM line must agree on it. One that only fetches or installs needs no CUDA."""
        stages, results = self._stages(), self.dockerfile.results()
        for base in {stage.base.start: stage.base for stage in stages}.values():
            sharing = [stage for stage in stages if stage.base is base]
            needs = []
            for stage in sharing:
                builds = self._builds(stage)
                needs += [need for need in needs_of(builds.contents, builds) if need.compiler or stage in results]
            yield base_rewrite([self._builds(stage).contents for stage in sharing], needs, self._targets)

    def _apply(self, proposed: Iterator[Rewrite]) -> None:
        """Make each rewrite whole, or not at all."""
        rewrites = [rewrite for rewrite in proposed if rewrite.splices]
        edits: set[Edit] = set()
        for rewrite in rewrites:
            if reason := self._objection(rewrite, rewrites):
                self._leave(rewrite.subject, reason, f"Change it by hand: {rewrite.in_words}.")
                continue
            log.info("%s: %s", rewrite.subject.place, rewrite.in_words)
            edits.update(rewrite.edits)
            for word in self._checksums(rewrite) if rewrite.is_of_archive else ():
                self._leave(word, "the checksum is still that of the CPU archive", "Put in the GPU archive's.")
        if edits:
            old = self.dockerfile
            self.dockerfile = Dockerfile(old.source.edited(edits), old.build_args, old.context)

    def _checksums(self, rewrite: Rewrite) -> Iterator[Word]:
        """The places that check the archive which this rewrite renames."""
        archives = [splice.word for splice in rewrite.splices]
        for stage in self.dockerfile.stages:
            yield from (copy.sources[0] for copy in stage.copies if copy.has_checksum and copy.sources[0] in archives)
            for command in stage.commands:
                is_sum = re.fullmatch(r"(?:sha\d*|md5)sum", command.program)
                if is_sum and any(0 < command.words[0].start - archive.start < _NEAR for archive in archives):
                    yield command.words[0]

    def _objection(self, rewrite: Rewrite, rewrites: Sequence[Rewrite]) -> str | None:
        """Why this one of the rewrites is not safe to make."""
        for splice in rewrite.splices:
            if splice.word.source is not self.dockerfile.source:
                return f"its build is chosen in {splice.word.place}, and only the Dockerfile is converted"
        edits = rewrite.edits
        if len(edits) < len(rewrite.splices):
            return "what must change is put together from several places, or given from outside"
        every_edit = {edit for proposed in rewrites for edit in proposed.edits}
        for own, rival in product(edits, every_edit):
            if own != rival and own.start < rival.end and rival.start < own.end:
                return "it shares a variable with something that needs another value"
        replaced = {at for edit in edits for at in range(edit.start, edit.end)}
        meant = {splice.word.start for proposed in rewrites for splice in proposed.splices}
        for word in chain(self.dockerfile.from_words, *(stage.copied for stage in self.dockerfile.stages)):
            if word.start not in meant and replaced & set(word.text.origins):
                return f"it shares a variable with {word.place}, where the new value may name nothing"
        return None

    def _leave(self, word: Word, reason: str, fix: str) -> None:
        finding = found_at(word, "cpu-only-build", f"Not converted: {reason}", fix=fix)
        if finding not in self._left:
            self._left.append(finding)

    def findings(self) -> list[Finding]:
        """What was left, and what `check` would say of the result."""
        stage = self._stages()[-1]
        judged = judge_image(self._builds(stage), stage, stage.job_settings)
        said = {finding.evidence[0] for finding in self._left}
        return [*self._left, *(finding for finding in judged if finding.evidence[0] not in said)]


def changed_lines(before: SourceFile, after: SourceFile) -> list[Change]:
    """No rewrite adds or removes a line."""
    pairs = zip(decode(before.data).split("\n"), decode(after.data).split("\n"), strict=True)
    return [Change(line=number, before=old, after=new) for number, (old, new) in enumerate(pairs, 1) if old != new]


def unified_diff(before: SourceFile, after: SourceFile) -> str:
    """The diff as `patch` and `git apply` take it, line ends and all."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", source.text) for source in (before, after))
    lines = difflib.unified_diff(old, new, before.name, after.name)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
