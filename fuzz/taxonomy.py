"""Print the built-in coding taxonomy in the form that the Rust core compiles."""

import json

from markov_fast.taxonomy._taxonomy import Taxonomy, knowledge

print(json.dumps(Taxonomy.load("coding")._definition.spec(knowledge()), default=str))
