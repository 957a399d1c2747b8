"""Describe an installed package to the judge."""

from ongpu._fit.libraries import role_of
from ongpu._fit.verdict import LibraryCode, PackageCode
from ongpu._model.coverage import Coverage
from ongpu._model.installation import Installation
from ongpu._model.versions import version_key
from ongpu._packages.gpu_package import oldest_capability
from ongpu._packages.registry import frameworks


def installed_code(installation: Installation) -> PackageCode:
    if installation.has_gpu_code is False:
        return PackageCode()
    framework = frameworks().get(installation.name)
    libraries = []
    for library in installation.libraries:
        coverage = library.coverage or Coverage()
        if library.path and (coverage.has_code or library.cuda):
            is_own = library.distribution == installation.package.name
            role = role_of(library.path, is_essential=library.essential, is_own=is_own)
            libraries.append(LibraryCode(library.path, coverage, role, library.cuda))
    # Where its libraries each name their runtime, the package's is only the oldest of those.
    is_summary = any(library.cuda == installation.cuda for library in libraries)
    cuda = installation.cuda if version_key(installation.cuda or "") and not is_summary else None
    # The compiler that it finds may be a later one of the same major, which is a fact about its tools.
    compiler = cuda.partition(".")[0] if cuda and framework and framework.compiles_kernels else None
    pins_cuda = bool(framework and framework.pins_cuda)
    oldest = oldest_capability(installation.name, installation.version)
    return PackageCode(
        libraries=tuple(libraries), cuda=cuda, pins_cuda=pins_cuda, compiles_with=compiler, oldest_capability=oldest
    )
