"""The `markov-fast` command. Its modules import the rest of the package only when they run."""

import io
import sys
import warnings
from typing import Any

import click

from markov_fast import __version__, _core
from markov_fast.cli.advise import advise
from markov_fast.cli.analyze import analyze
from markov_fast.cli.classify import classify
from markov_fast.cli.compare import compare
from markov_fast.cli.convert import convert
from markov_fast.cli.cost import cost
from markov_fast.cli.demo import demo
from markov_fast.cli.find import find
from markov_fast.cli.guard import guard
from markov_fast.cli.output import fail, note, warn
from markov_fast.cli.route import route
from markov_fast.cli.show import show
from markov_fast.cli.team import team
from markov_fast.cli.trend import trend
from markov_fast.errors import MarkovError, MarkovWarning
from markov_fast.report.terminal.progress_bar import progress_bar


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if reconfigure := getattr(stream, "reconfigure", None):
                reconfigure(errors="replace")
        try:
            with warnings.catch_warnings(), progress_bar():
                warnings.simplefilter("default", MarkovWarning)
                warnings.showwarning = lambda message, *_, **__: warn(str(message))
                return super().invoke(ctx)
        except MarkovError as error:
            fail(str(error))
        except click.ClickException as error:
            error.show(said := io.StringIO())
            note(said.getvalue().removesuffix("\n"))
            sys.exit(error.exit_code)
        except BrokenPipeError:
            raise
        except OSError as error:
            fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        except MemoryError:
            fail("there is not enough memory for this input.")
        except KeyboardInterrupt:
            # Click would exit with 1, which here means that a gate failed.
            sys.exit(130)
        finally:
            _core.set_quoting(True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="markov-fast %(version)s")
def main() -> None:
    """See why one AI agent beats another, and where each wastes its steps.

    Exits with 0 when done, 1 when a gate that you set failed, and 2 on bad input or usage.
    """


main.add_command(advise)
main.add_command(analyze)
main.add_command(compare)
main.add_command(cost)
main.add_command(find)
main.add_command(show)
main.add_command(trend)
main.add_command(guard)
main.add_command(classify)
main.add_command(convert)
main.add_command(demo)
main.add_command(route)
main.add_command(team)
