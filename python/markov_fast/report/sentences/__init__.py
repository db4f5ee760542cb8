"""The facts of an analysis with their sentences, as the results and the JSON hold them."""
