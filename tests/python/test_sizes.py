import pytest

import phalanx as px


def test_sizes_as_people_write_them():
    texts = ["0", "1024", "512MiB", " 1.5 gb ", "2K"]
    assert [px.parse_size(text) for text in texts] == [0, 1024, 512 << 20, 1_500_000_000, 2048]


@pytest.mark.parametrize("text", ["", "-1", "1,5GB", "nan", "lots", "\udcff"], ids=ascii)
def test_what_is_no_size(text):
    with pytest.raises(px.ValueError, match="is not a size"):
        px.parse_size(text)
