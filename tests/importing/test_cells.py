from itertools import product

from harness.formats.cells import are_plain, csv_cell


def test_the_quick_check_passes_only_cells_that_need_no_protection():
    texts = ["".join(each) for size in range(4) for each in product("a1-=,; \"\n'", repeat=size)]
    plain = [text for text in texts if are_plain(["a", text]) and are_plain([text])]
    assert "a-1" in plain
    assert plain == list(map(csv_cell, plain))
    assert not are_plain(["a", None])
