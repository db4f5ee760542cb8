"""Everything this package raises or warns about."""


class _Shown(Exception):
    """Its message is masked and escaped, whatever it quotes and whoever prints it."""

    def __init__(self, *args: object, **details: object) -> None:
        from markov_fast._sanitize import safe_lines

        super().__init__(*(safe_lines(it) if isinstance(it, str) else it for it in args), **details)


class MarkovError(_Shown):
    """The base of every error raised here."""


class InputError(MarkovError, ValueError):
    """Data or options that cannot be used as they are."""


class SourceNotFoundError(InputError, FileNotFoundError):
    """A path or pattern that names no file."""


class TaxonomyError(MarkovError, ValueError):
    """A taxonomy that cannot be read, compiled or applied."""


class ChainError(MarkovError, ValueError):
    """Matrices that are not an absorbing chain, or a question that the chain cannot answer."""


class ConvergenceError(ChainError):
    """An iterative solve that did not reach its tolerance."""


class MissingExtraError(MarkovError, ImportError):
    """A part was used without the packages that it needs."""


class MarkovWarning(_Shown, UserWarning):
    """Input that was used, but may not mean what its owner intended."""
