import pytest

from markov_fast import InputError
from markov_fast.archive.price_file import own_prices


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_prices_are_read_as_windows_saves_them(tmp_path, encoding):
    (path := tmp_path / "p.toml").write_text("['café']\r\ninput = 1\r\noutput = 2\r\n", encoding)
    assert own_prices(path) == {"café": {"input": 1, "output": 2}}


@pytest.mark.parametrize("text", ['{"m": {"input": %s}}', "[m]\ninput = %s"])
def test_an_endless_number_is_an_error(tmp_path, text):
    (path := tmp_path / "prices").write_text(text % ("9" * 5000))
    with pytest.raises(InputError, match="the price file is not valid"):
        own_prices(path)
