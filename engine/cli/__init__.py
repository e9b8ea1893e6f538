"""The `engine` command. Each command's module imports the engine only once it runs."""

import gc
import io
import logging
import sys

import typer

from engine import interrupts
from engine.cli import check, doctor, new, nodes, play, render, review
from engine.errors import EngineError, cause_of, redact

app = typer.Typer(
    help="Facestage: find faces and draw on them, on the GPU.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    play.play,
    render.render,
    review.review,
    check.check,
    doctor.doctor,
    nodes.nodes,
    new.new,
):
    app.command()(command)


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = "" if record.levelno < logging.WARNING else f"{record.levelname.lower()}: "
        # Looked up each time, because a progress bar swaps sys.stderr.
        print(label + redact(record.getMessage()), file=sys.stderr)


def main() -> None:
    log = logging.getLogger("engine")
    log.addHandler(_ToStderr())
    log.setLevel(logging.INFO)
    log.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name must not end a run
    interrupts.listen()
    # Imports make many objects and no garbage; scanning them would take a sixth of a launch.
    gc.set_threshold(50_000)
    try:
        try:
            app(prog_name="engine")
        except Exception:
            if interrupts.received():  # ctypes turns KeyboardInterrupt into another error
                sys.exit(130)
            raise
    except EngineError as error:
        log.error("%s", error)
        sys.exit(1)
    except OSError as error:
        log.error("%s: %s", error.filename or "the system", cause_of(error))
        sys.exit(1)
    except MemoryError:
        log.error("the computer ran out of memory")
        sys.exit(1)
    finally:
        if context := sys.modules.get("engine.gpu.context"):
            context.close_context()
        gc.freeze()  # spares the interpreter a last scan
