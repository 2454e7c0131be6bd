"""``serrate backends``."""

from __future__ import annotations

import textwrap

import click
from distributed import Client

from serrate.backends.registry import BackendUnavailableError
from serrate.execution.worker.placement import resolve_backend


@click.command()
@click.option(
    "--scheduler", metavar="ADDRESS", help="Ask a cluster's workers, in place of this machine."
)
@click.option("--backend", metavar="NAME", help="Answer as for compute(backend=NAME).")
@click.option(
    "--timeout",
    default=10.0,
    type=click.FloatRange(0, min_open=True),
    show_default=True,
    help="How many seconds to wait for the scheduler.",
)
def backends(scheduler: str | None, backend: str | None, timeout: float) -> None:
    """Show which backend each worker would choose, and why.

    The exit status is 1 if any could not run.
    """
    if scheduler is None:
        choices = {"this machine": _choice(backend)}
    else:
        choices = _ask_workers(scheduler, backend, timeout)
    for place, (_, text) in sorted(choices.items()):
        click.echo(f"{place}\n{textwrap.indent(text, '  ')}")
    if not all(can_run for can_run, _ in choices.values()):
        raise SystemExit(1)


def _choice(requested: str | None) -> tuple[bool, str]:
    """Return whether this process could run a partition, and an account of its choice."""
    try:
        backend, device, reason, _ = resolve_backend(requested)
    except (BackendUnavailableError, ValueError) as error:
        return False, str(error)
    return True, f"backend: {backend.name}\ndevice:  {device}\nreason:  {reason}"


def _ask_workers(
    scheduler: str, requested: str | None, timeout: float
) -> dict[str, tuple[bool, str]]:
    try:
        client = Client(scheduler, timeout=timeout, set_as_default=False)
    except (OSError, ValueError) as error:
        raise click.ClickException(
            f"cannot reach a scheduler at {scheduler}: {error}\n"
            "Pass the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        answers = client.run(_choice, requested, on_error="return")
    if not answers:
        raise click.ClickException(
            f"the scheduler at {scheduler} has no workers\nStart one with `dask worker ADDRESS`."
        )
    return {
        worker: _unanswered(answer) if isinstance(answer, Exception) else answer
        for worker, answer in answers.items()
    }


def _unanswered(error: Exception) -> tuple[bool, str]:
    return False, f"cannot be asked: {error!r}\nInstall this version of Serrate on the worker."
