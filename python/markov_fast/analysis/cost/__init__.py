"""What runs cost, what the money bought, and what could be saved."""
