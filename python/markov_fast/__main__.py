"""Where `markov-fast` and `python -m markov_fast` start."""

import os
import sys


def main() -> None:
    # The hook runs after every call of an agent, and cannot wait for the other commands to load.
    if sys.argv[1:] == ["guard"] and not os.isatty(0):
        from markov_fast.hook.serving import serve

        serve()
        os._exit(0)
    from markov_fast.cli import main as commands

    commands(prog_name="markov-fast")


if __name__ == "__main__":
    main()
