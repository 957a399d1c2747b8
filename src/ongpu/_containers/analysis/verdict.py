"""All that can be said of one image from the files that describe it."""

from collections.abc import Mapping, Sequence

from ongpu._catalog.releases import Releases
from ongpu._containers.analysis.baked_in import baked_in_findings, setting_findings
from ongpu._containers.analysis.base_image import base_findings
from ongpu._containers.analysis.builds import Builds
from ongpu._containers.analysis.contents import Contents, found_at
from ongpu._containers.analysis.frameworks import framework_findings
from ongpu._containers.analysis.losses import loss_findings
from ongpu._containers.analysis.source_builds import source_build_findings
from ongpu._containers.files.dockerfile import Stage
from ongpu._containers.files.source import Word
from ongpu._model.finding import Finding
from ongpu._model.target import Target


def judge(
    contents: Contents, stage: Stage | None, settings: Mapping[str, Word], targets: Sequence[Target], shelf: Releases
) -> list[Finding]:
    """`settings` are the variables that its containers start with."""
    builds = Builds(targets, contents, shelf)
    commands = stage.commands if stage else []
    findings = [
        *framework_findings(contents, builds),
        *base_findings(contents, builds, settings),
        *loss_findings(contents, commands),
        *source_build_findings(contents, commands, builds.targets),
        *(baked_in_findings(stage, settings) if stage else ()),
        *setting_findings(settings, targets),
    ]
    if not (contents.parts or contents.image.cuda or contents.unread):
        summary = "No framework and no CUDA that ongpu knows is named here"
        fix = "Build or pull the image, and give its name to `ongpu container check`."
        findings.append(found_at(contents.base, "could-not-check", summary, fix=fix, severity="warning"))
    return findings
