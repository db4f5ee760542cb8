"""Series by date, the dates at which they changed, and what else moved then."""
