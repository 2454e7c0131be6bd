"""The environments of peers that cannot share Serrate's."""

import subprocess
import venv

import click

from benchmarks.measure import ROOT


def python_of(peer):
    """Return the interpreter of a peer's environment, which is set up on first use."""
    requirements, folder = ROOT / "benchmarks" / f"{peer}.txt", ROOT / f".venv-{peer}"
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if not (installed.exists() and installed.read_text() == requirements.read_text()):
        click.echo(f"Setting up {folder.name}", err=True)
        venv.create(folder, clear=True, with_pip=True, symlinks=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
        installed.write_text(requirements.read_text())
    return python
