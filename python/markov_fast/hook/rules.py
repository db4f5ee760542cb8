"""The `coding` taxonomy, kept as the core takes it: to read its TOML takes several whole calls."""

import marshal
import os

from markov_fast import _core
from markov_fast.hook.store import RULES


def coding_rules(folder: str) -> tuple[_core.Classifier, dict[str, tuple[str, ...]]]:
    """The classifier, and the states of each role."""
    path = os.path.join(folder, f"{_core.VERSION}-{_stamp():016x}{RULES}")
    try:
        with open(path, "rb") as file:
            spec, roles = marshal.loads(file.read())
        return _core.Classifier(spec, None), roles
    except Exception:
        from markov_fast._files import replacing
        from markov_fast.taxonomy._taxonomy import resolve, spec_of

    coding = resolve("coding")
    with replacing(path) as draft:
        draft.write(marshal.dumps((spec_of(coding), dict(coding.roles))))
    return coding._classifier, dict(coding.roles)


def _stamp() -> int:
    """Changes whenever the core or the taxonomy's files do."""
    with os.scandir(os.path.join(os.path.dirname(_core.__file__), "taxonomy")) as entries:
        found = [os.stat(_core.__file__), *(it.stat() for it in entries if it.is_file())]
    return hash(frozenset((it.st_mtime_ns, it.st_size) for it in found)) % 2**64
