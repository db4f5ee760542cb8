"""import-linter keeps the layers and the order of siblings. This keeps the rest."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_forms_a_circle_with_its_own_package():
    graph = grimp.build_graph("markov_fast", cache_dir=None)
    imports = {it: graph.find_modules_directly_imported_by(it) - {it} for it in graph.modules}
    # Sorting raises an error that lists the circle.
    assert set(TopologicalSorter(imports).static_order()) == graph.modules
