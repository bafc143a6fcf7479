"""The output files of a training run: validated before the fit, and written after it."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass

from .options.training import Options
from .utils.diagnostics import Diagnostics
from .utils.errors import DslrError
from .utils.files import validate_output_path, validate_suffix, write_file
lazy from .html_report.context import build_report_context
lazy from .html_report.document import render_document
lazy from .plots import canvas, training_figure
lazy from .reports import out_of_sample_predictions, ratings_file
lazy from .reports.out_of_sample_predictions import write_predictions
lazy from .reports.ratings_file import write_ratings
lazy from .reports.training_report import TrainingReport
lazy from .table.table import Source


@dataclass(frozen=True)
class Destinations:
    """Output paths, named after their options. A writer is imported only if its path is set."""

    output: str | None = None
    ratings: str | None = None
    predictions: str | None = None
    plot: str | None = None
    report: str | None = None

    def validate_paths(self, options: Options, input_paths: Sequence[str]) -> None:
        """Raise DslrError if a path is unwritable, repeated, in `input_paths`, or unsupported.

        --ratings and --predictions are supported only with certain `options`.
        """
        paths = list(filter(None, astuple(self)))
        for index, path in enumerate(paths):
            validate_output_path(path, [*input_paths, *paths[:index]])
        if self.output:
            validate_suffix(self.output, ".json")
        if self.ratings:
            ratings_file.validate_request(self.ratings, options)
        if self.predictions:
            out_of_sample_predictions.validate_request(self.predictions, options)

    def write_reports(
        self, training_report: TrainingReport, source: Source, diagnostics: Diagnostics
    ) -> None:
        """Write each requested file, even if another fails. The error then lists those saved."""
        writers: list[tuple[str | None, Callable[[str], None]]] = [
            (self.ratings, lambda path: write_ratings(path, training_report.run.model)),
            (
                self.predictions,
                lambda path: write_predictions(path, training_report.run, source, diagnostics),
            ),
            (self.plot, lambda path: _write_plot(path, training_report, diagnostics)),
            (self.report, lambda path: _write_html_report(path, training_report)),
        ]
        saved_paths, errors = [self.output] if self.output else [], []
        for path, write in writers:
            try:
                if path:
                    write(path)
                    saved_paths.append(path)
            except DslrError as error:
                errors.append(str(error))
        if errors:
            raise DslrError(f"{'; '.join(errors)} (saved: {', '.join(saved_paths) or 'nothing'})")


def _write_html_report(path: str, training_report: TrainingReport) -> None:
    write_file(path, [render_document(build_report_context(training_report)).encode()])


def _write_plot(path: str, training_report: TrainingReport, diagnostics: Diagnostics) -> None:
    canvas.save_figure(
        lambda figure: training_figure.draw_training_figure(figure, training_report),
        path,
        diagnostics,
    )
