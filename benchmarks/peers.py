"""The environments of peers that cannot share Serrate's."""

import shutil
import subprocess
import venv

import click

from benchmarks.measure import ROOT


def python_of(peer):
    """Return how to start the Python of a peer's environment, which is set up on first use."""
    requirements, folder = ROOT / "benchmarks" / f"{peer}.txt", ROOT / f".venv-{peer}"
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if not (installed.exists() and installed.read_text() == requirements.read_text()):
        click.echo(f"Setting up {folder.name}", err=True)
        venv.create(folder, clear=True, with_pip=True, symlinks=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
        installed.write_text(requirements.read_text())
    return [python]


def python_with_root():
    """Return how to start a Python that has ROOT, set up on first use; None without micromamba."""
    micromamba, folder = shutil.which("micromamba"), ROOT / ".venv-root"
    if micromamba is None:
        return None
    installed = folder / "installed.txt"
    if not installed.exists():
        click.echo(f"Setting up {folder.name}", err=True)
        create = [micromamba, "create", "-qy", "-p", folder, "-c", "conda-forge", "root_base"]
        shutil.rmtree(folder, ignore_errors=True)
        subprocess.run(create, check=True)
        installed.write_text("root_base\n")
    # ROOT finds its compiler's headers only in an activated environment.
    return [micromamba, "run", "-p", folder, "python"]
