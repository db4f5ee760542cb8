"""What to tell an agent, and whether that helped. docs/advise.md gives the methods."""
