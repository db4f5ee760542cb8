"""Times markov_fast beside other libraries, and checks every answer. Run `pytest benches`."""
