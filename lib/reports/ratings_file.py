"""The CSV file of team ratings (logreg_train.py --ratings)."""

from ..model.predictor import Predictor
from ..options.training import Options
from ..utils.errors import DslrError
from ..utils.files import validate_suffix, write_file
from .formatting import to_csv


def validate_request(path: str, options: Options) -> None:
    """Raise DslrError unless `options` has --teams and `path` ends in .csv."""
    if not options.teams:
        raise DslrError("--ratings needs --teams A,B")
    validate_suffix(path, ".csv")


def write_ratings(path: str, model: Predictor) -> None:
    """Write the rating of every team in `model` to the CSV file `path`."""
    assert model.schema.history
    write_file(path, [to_csv(model.schema.history.rank_teams()).encode(errors="replace")])
