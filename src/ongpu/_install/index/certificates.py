"""The certificate authorities to trust: the system's, and those that the user gave to uv or pip."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ongpu._model.errors import InputError, OngpuError
from ongpu._system.files import cache_folder, write_atomically

if TYPE_CHECKING:
    import ssl

_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Arch, Alpine
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # Red Hat, Fedora
    "/etc/ssl/ca-bundle.pem",  # SUSE
    "/etc/ssl/cert.pem",  # macOS
)


def tls_context(authorities: Sequence[str], client_certificate: str | None, *, verify: bool) -> "ssl.SSLContext":
    """Trust the system's store, and these files and folders."""
    import ssl

    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    path = client_certificate
    try:
        if path:
            context.load_cert_chain(path, password="")
        # To OpenSSL, SSL_CERT_FILE replaces the system's bundle.
        for path in (*system_bundles(), *authorities) if authorities else ():
            if os.path.isdir(path):
                context.load_verify_locations(capath=path)
            else:
                context.load_verify_locations(cafile=path)
    except OSError as error:
        raise InputError(f"Cannot use the certificates in {path}: {error.strerror}.", "Give a PEM file.") from None
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context


def system_bundles() -> list[str]:
    """The system's one bundle, or none, as in a bare container."""
    return [path for path in _SYSTEM_BUNDLES if os.path.isfile(path)][:1]


def one_bundle(paths: Sequence[str]) -> str:
    """A single file with all these files' and folders' certificates: uv takes one, and then trusts nothing else."""
    import hashlib

    distinct = list(dict.fromkeys(Path(os.path.realpath(path)) for path in paths))
    if len(distinct) == 1 and distinct[0].is_file():
        return str(distinct[0])
    try:
        files = []
        for path in distinct:
            files += sorted(path.iterdir()) if path.is_dir() else [path]
        data = b"\n".join(file.read_bytes() for file in files if file.is_file())
    except OSError as error:
        raise InputError(
            f"Cannot read the certificates in {error.filename}: {error.strerror}.",
            "Correct SSL_CERT_FILE or pip's `cert` setting.",
        ) from None
    bundle = cache_folder("certificates") / f"{hashlib.sha256(data).hexdigest()[:32]}.pem"
    try:
        if not bundle.is_file():
            bundle.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            write_atomically(bundle, data)
    except OSError as error:
        raise OngpuError(
            f"Cannot write {bundle}: {error.strerror}.", "Set ONGPU_CACHE_DIR to a folder that you can write to."
        ) from None
    return str(bundle)
