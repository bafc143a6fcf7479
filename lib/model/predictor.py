"""The fitted model, which computes scores and predicted classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from .. import sorting_hat
from ..encoders.design import Design
from ..encoders.numeric import UNBOUNDED, NumericEncoder
from ..schema.schema import FeatureFrame, Schema
from ..solvers.losses import Loss, OneVsAll
from ..sorting_hat import OneVsAllModel, Prediction
from ..stats import Scale
from ..utils.arrays import Floats, Ints
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from .training_record import TrainingRecord


def compute_cost_threshold(cost: tuple[float, float] | None) -> float:
    """Return the probability threshold that minimizes the expected `cost`, or 0.5 if it is None.

    `cost` is (false negative, false positive). At the threshold p, the two decisions cost the
    same: (1 − p)·false positive cost = p·false negative cost.
    """
    false_negative_cost, false_positive_cost = cost or (1, 1)
    return false_positive_cost / (false_negative_cost + false_positive_cost)


@dataclass(frozen=True)
class Predictor:
    """A fitted model: everything that the weights file stores."""

    schema: Schema
    design: Design
    loss: Loss
    theta: Floats  # (modeled classes, design.width)
    threshold: float
    training: TrainingRecord

    @property
    def classes(self) -> Sequence[str]:
        return self.schema.classes

    @property
    def modeled_classes(self) -> list[str]:
        return [self.classes[index] for index in self.loss.modeled_classes]

    @property
    def positive(self) -> str | None:
        return None if self.loss.positive is None else self.classes[self.loss.positive]

    @property
    def is_penalized(self) -> bool:
        """Whether the training record has a nonzero L1 or L2 penalty."""
        return bool(self.training.l2 or self.training.l1)

    def predict(
        self, inputs: FeatureFrame, diagnostics: Diagnostics, threshold: float | None = None
    ) -> Prediction:
        """Return each row's class and scores for `inputs`. `threshold` overrides the model's."""
        self.validate_threshold(threshold)
        if self._one_vs_all_model is None:
            z = self.design.build_matrix(inputs, diagnostics).compute_scores(self.theta)
            return Prediction(self.decide_classes(z, threshold), z)
        for encoder in self._numeric_encoders:
            encoder.report_unusual_values(inputs, diagnostics)
        return sorting_hat.predict(self._one_vs_all_model, inputs.numbers, inputs.row_count)

    def decide_classes(self, z: Floats, threshold: float | None = None) -> Ints:
        """Return class indices for the scores `z`, shape (k, n), at `threshold` or the model's."""
        return self.loss.decide_classes(z, threshold or self.threshold)

    def validate_threshold(self, threshold: float | None) -> None:
        """Raise DslrError if `threshold` is given and the model has no positive class."""
        if threshold and self.positive is None:
            raise DslrError(f"--threshold needs two classes, not {len(self.classes)}; leave it out")

    @property
    def _numeric_encoders(self) -> list[NumericEncoder]:
        return [encoder for encoder, _ in self.design.select_encoders(NumericEncoder)]

    @cached_property
    def _one_vs_all_model(self) -> OneVsAllModel | None:
        """The assignment's model form, if this is one-vs-all on mean-imputed numeric inputs."""
        mean_imputed = [
            encoder
            for encoder in self._numeric_encoders
            if encoder.fill_value == encoder.center and encoder.clip == UNBOUNDED
        ]
        if not isinstance(self.loss, OneVsAll) or len(mean_imputed) < len(self.design.encoders):
            return None
        return OneVsAllModel(
            {encoder.name: Scale(encoder.center, encoder.scale) for encoder in mean_imputed},
            self.theta,
        )
