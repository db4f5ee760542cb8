"""`python -m markov_fast` is `markov-fast`."""

from markov_fast.cli import main

main(prog_name="markov-fast")
