"""Model fitting, preceded by a hyperparameter search if the options define a grid."""

from ..options.parsers import Window
from ..options.training import Options
from ..schema.schema import Schema
from ..solvers.fit import Progress
from ..training.assignment import is_assignment_run, train_assignment_model
from ..training.dataset import Dataset
from ..training.fit_result import FitResult
from ..training.fitting import fit_problem
from ..training.problem import prepare_problem
lazy from .search import SearchResult, tune_hyperparameters


def fit_model(
    dataset: Dataset,
    schema: Schema,
    options: Options,
    window: Window | None,
    progress: Progress,
    *,
    release_inputs: bool,
) -> tuple[FitResult, SearchResult | None]:
    """Fit `dataset` under `schema` and `options`; return the fit and the search result, if any.

    The assignment's trainer is used where it applies. `window` is the validation window for tuning
    on dated rows. See `prepare_problem` for `release_inputs`.
    """
    if is_assignment_run(dataset, schema, options):
        return train_assignment_model(dataset, schema, options, progress), None
    hyperparameters, search_result = options.grid[0], None
    if len(options.grid) > 1:
        search_result = tune_hyperparameters(dataset, schema, options, window, progress)
        hyperparameters = search_result.best
    problem = prepare_problem(dataset, schema, options, release_inputs=release_inputs)
    return fit_problem(problem, hyperparameters, progress=progress), search_result
