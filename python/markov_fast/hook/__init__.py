"""`markov-fast guard` as an agent's hook. Every import here adds to each of the agent's calls."""
