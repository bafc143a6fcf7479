"""The file of out-of-sample predictions (logreg_train.py --predictions)."""

from collections.abc import Sequence

import numpy as np

from ..model.prediction import choose_row_number_name
from ..model.predictions_file import build_prediction_columns, rename_kept_column
from ..options.training import Options
from ..pipeline import TrainingRun
from ..table.categorical import CategoricalArray
from ..table.sheet import Sheet, open_sheet_writer, validate_sheet_path
from ..table.table import ColumnSelection, Source
from ..table.typed_column import create_row_numbers
from ..utils.arrays import Floats
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError


def validate_request(path: str, options: Options) -> None:
    """Raise DslrError unless `options` has a validation split and `path` is a supported file."""
    if not (options.cv or options.holdout):
        raise DslrError("--predictions writes out-of-sample predictions; add --cv or --holdout")
    if path == "-":
        raise DslrError("standard output is used for the report; give --predictions a file name")
    validate_sheet_path(path)


def write_predictions(
    path: str, run: TrainingRun, source: Source, diagnostics: Diagnostics
) -> None:
    """Write the out-of-sample predictions of `run` to `path`, in the row order of `source`.

    The columns are those of --proba, followed by the true class.
    """
    predictions, schema = run.out_of_sample_predictions, run.model.schema
    assert predictions and predictions.row_indices is not None and predictions.p is not None
    order = np.argsort(predictions.row_indices, kind="stable")
    row_indices = predictions.row_indices[order]
    if schema.id_column:
        table = source.read_table(ColumnSelection(text=[schema.id_column], known_labels=None))
        table = table.take(row_indices)
        id_name, ids = schema.id_column, table.read_cells(schema.id_column)
        typed_ids = table.get_typed_column(id_name)
    else:
        id_name, ids = (
            choose_row_number_name(source.head, schema.target),
            list(map(str, row_indices)),
        )
        typed_ids = create_row_numbers(row_indices)
    columns: dict[str, Sequence[str] | Floats] = {id_name: ids}
    columns |= build_prediction_columns(
        schema.target, predictions.classes, predictions.predicted[order], predictions.p[:, order]
    )
    columns[rename_kept_column(schema.target, columns)] = CategoricalArray(
        predictions.y[order], predictions.classes
    ).to_list()
    with open_sheet_writer(path) as write_sheet:
        write_sheet(Sheet(columns, {id_name: typed_ids}, diagnostics))
