"""The CSV reader accepts lines up to MAX_LINE_BYTES, and rejects longer ones."""

import gzip

import pytest
from conftest import read_csv_table, write_csv

from lib.table.csv import source


@pytest.mark.parametrize("row_index", [0, 30])
@pytest.mark.parametrize("cell", ["word " * 1_400_000, '"' + "line\n" * 1_400_000 + '"'], ids=len)
def test_reader_accepts_a_cell_larger_than_several_blocks(dslr, cell, row_index):
    rows = [f"{index},short" for index in range(40)]
    rows[row_index] = f"{row_index},{cell}"
    table = read_csv_table(write_csv("\n".join(["x,note", *rows]).encode()))
    assert table.read_numbers("x").tolist() == list(range(40))
    assert len(table.read_cells("note")[row_index]) == 6_999_999


def test_reader_stops_decompressing_at_the_line_limit(dslr):
    member = gzip.compress(b"a" * source.MAX_LINE_BYTES, compresslevel=1)
    path = write_csv(member * 3 + b"corrupt data that the reader must not reach", "data.csv.gz")
    assert "longer than 16 MB" in dslr.run_failing("describe", path)
