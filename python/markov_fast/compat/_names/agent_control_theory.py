"""Lets a child process find the stand-in, which then takes this module's place."""

from markov_fast.compat import install

install()
