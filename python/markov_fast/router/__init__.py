"""Routing requests from counts, with a fallback where they are not enough.

The router counts words, pairs of words and four-letter fragments, each once per text, ignoring case
and Unicode form. In scripts written without spaces, each character is a word. Only the first 20,000
characters are read.

Each destination has two tables: the turns that *enter* it, and those that *stay* with it. So "yes
please" stays with the previous destination, while a new topic leaves it. The score has three parts:

1. The prior is (count + 1) ÷ denominator, over the texts that followed the same previous
   destination, or over all texts if those lack support. These are the counts that a decision shows.
2. Naive Bayes updates it. A feature weighs more the more unevenly it falls across the tables, and
   the evidence is tempered by the square root of the text's length.
3. The result is multiplied by the probability that the text is in scope at all, which follows from
   how much of it is known and how clearly it points one way.

Its few constants were fitted once, on the training splits of docs/router-accuracy.md and on Python
docstrings, with 2 to 150 destinations.

With an encoder:

The router keeps each learned text as an example, with its vector. A destination's score blends:

- the request's similarity to the centre of its examples, and to the nearest of them;
- with a model, its similarity to the destination's name, which helps while examples are few;
- what the word counts say, which weighs more as the examples grow from 5 to 1,000 per destination;
- for the previous destination, how often turns have stayed with any destination.

Whether a request is in scope follows from its similarity and its words together; where turns tend
to stay, one that follows an unknown destination is doubted. Similarity is measured against that
between different destinations' examples, so models that find all texts alike work too. The weights
were fitted once, with the default model, on the training splits of docs/router-accuracy.md. With
another encoder, check the threshold with `calibrate`.
"""

from markov_fast.router.decision import Candidate, Decision
from markov_fast.router.router import Router

__all__ = ["Candidate", "Decision", "Router"]
