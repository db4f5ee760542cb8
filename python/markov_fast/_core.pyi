from typing import Final

VERSION: Final[str]
DEBUG_BUILD: Final[bool]
