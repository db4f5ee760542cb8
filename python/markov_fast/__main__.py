"""Where `markov-fast` and `python -m markov_fast` start."""

import os
import sys


def main() -> None:
    # The hook runs after every call of an agent, and cannot wait for the other commands to load.
    if sys.argv[1:] == ["guard"] and not os.isatty(0):
        from markov_fast.hook.serving import serve

        serve()
        os._exit(0)
    try:
        from markov_fast.cli import main as commands
        from markov_fast.cli.stopping import stopping_promptly

        with stopping_promptly():
            commands(prog_name="markov-fast")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
