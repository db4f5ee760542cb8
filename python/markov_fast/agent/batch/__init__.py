"""`markov batch`: an agent on a set of tasks, into a folder that `compare` reads."""
