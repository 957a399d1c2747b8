"""What the tests of `up` share."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from ongpu._install.uv.process import uv_binary
from support.binaries import fatbin, library_bytes
from support.cli import ONGPU, Result, ongpu
from support.wheels import make_wheel

TARGET = ("--gpu", "8.6", "--driver", "580")


def isolate(monkeypatch, cache):
    """No index, folder or cache of this machine's is seen."""
    for name in list(os.environ):
        if name.startswith(("UV_", "PIP_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("UV_CACHE_DIR", str(cache))
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


def up(*args, target=TARGET, links="wheels", **options):
    return ongpu("up", *args, *target, *(["--offline", "--find-links", links] if links else []), "--json", **options)


def python(code, env=".venv"):
    done = subprocess.run([Path(env, "bin/python"), "-c", code], capture_output=True, text=True)
    return done.stdout.strip() or done.stderr


def site(env=".venv"):
    return next(Path(env).glob("lib/python*/site-packages"))


def uv(*args):
    subprocess.run([uv_binary(), *map(str, args)], check=True, capture_output=True)


def editable(folder, name, version):
    """Install a source tree with `uv pip install -e`. Its backend lies in the tree, so that no index is needed."""
    source = Path(folder).absolute()
    (source / name).mkdir(parents=True)
    (source / name / "__init__.py").write_text("__version__ = 'from the source'\n")
    wheel = make_wheel(source / "dist", name, version, files={f"_{name}.pth": f"{source}\n"})
    backend = f"import shutil\ndef build_editable(out, *a, **k):\n    shutil.copy({str(wheel)!r}, out)\n"
    (source / "backend.py").write_text(f"{backend}    return {wheel.name!r}\n")
    build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    (source / "pyproject.toml").write_text(f'{build}[project]\nname = "{name}"\nversion = "{version}"\n')
    uv("pip", "install", "-p", ".venv", "--offline", "--no-deps", "-e", source)


def edit(path, text):
    """As an editor saves a file: a new one takes its place, so uv's cache keeps the original."""
    Path(path).unlink()
    Path(path).write_text(text)


def state_of(*folders):
    """Each file, link and folder with its content, owner and mode, but for bytecode and ongpu's own folder."""
    state = {}
    for folder in folders:
        for parent, names, files in os.walk(folder):
            names[:] = [name for name in names if name not in ("__pycache__", ".ongpu")]
            for path in (Path(parent, name) for name in (*names, *files)):
                status = path.lstat()
                content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
                state[str(path)] = (content, status.st_uid, status.st_gid, status.st_mode)
    return state


def can_mount():
    probe = ["unshare", "-m", "mount", "-t", "tmpfs", "tmpfs", "."]
    return bool(shutil.which("unshare")) and subprocess.run(probe, capture_output=True).returncode == 0


def up_with_mounts(mounts, *args):
    """Run `up` in a mount namespace of its own, with each source bound to its place."""
    binds = "".join(f"mount --bind {shlex.join(map(str, pair))} && " for pair in mounts.items())
    argv = ["unshare", "-m", "sh", "-c", binds + 'exec "$@"', "sh", *ONGPU, "up", *args, *TARGET]
    done = subprocess.run([*argv, "--offline", "-f", "wheels", "--json"], capture_output=True, text=True)
    return Result(done.returncode, done.stdout, done.stderr, ("up",))


def tool(folder, version, name="tool", **more):
    """A package with a script that prints its version."""
    files = {f"{name}/__init__.py": f"__version__ = {version!r}\ndef main():\n    print(__version__)\n"}
    return make_wheel(folder, name, version, files=files, scripts={name: f"{name}:main"}, **more)


def torch(folder, version, sass, requires=()):
    files = {
        "torch/__init__.py": f"__version__ = {version!r}\n",
        "torch/version.py": "cuda = '12.6'\n",
        "torch/lib/libtorch_cuda.so": library_bytes({".nv_fatbin": fatbin(sass) * 3} if sass else {}),
    }
    return make_wheel(folder, "torch", version, files=files, requires=requires)
