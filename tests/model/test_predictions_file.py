"""Reading a predictions file validates its probabilities."""

import pytest
from conftest import write_csv

from lib.model.predictions_file import read_predictions
from lib.options.dialect import Dialect
from lib.table.csv.reader import CsvFile
from lib.utils.errors import DslrError


@pytest.mark.parametrize("probabilities", ["0.7,0.7", "1.5,-0.5"], ids=["sum", "range"])
def test_read_predictions_rejects_invalid_probabilities(tmp_path, probabilities):
    path = write_csv(f"id,y,P(a),P(b) / 1,b,0.2,0.8 / 2,a,{probabilities}", tmp_path / "p.csv")
    with pytest.raises(DslrError, match="do not lie in 0 to 1 and sum to 1"):
        read_predictions(CsvFile(str(path), Dialect()), None, None, None)
