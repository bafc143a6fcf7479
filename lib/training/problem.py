"""Construction of a Problem from a dataset: feature selection, encoders, loss and weights."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..encoders.categorical import CategoricalEncoder
from ..encoders.design import Design
from ..encoders.encoder import Encoder
from ..encoders.matrix import DesignMatrix
from ..encoders.numeric import MissingIndicator, NumericEncoder, weighted_mean
from ..options.training import Hyperparameters, Options
from ..schema.labels import (
    find_label_index,
    format_single_class_error,
    resolve_positive_class,
    validate_default_positive_class,
)
from ..schema.schema import FeatureFrame, Schema
from ..solvers.fit import OptimizerConfig
from ..solvers.losses import Binary, Loss, OneVsAll, Softmax
from ..solvers.objective import Objective, Penalty
from ..solvers.ordinal import Ordinal
from ..table.categorical import CategoricalArray
from ..utils.arrays import Bools, Floats, sample_indices
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.text import find_name, format_list, quote_text, suggest_name
from .association import ClassPartition, measure_associations
from .dataset import Dataset, SampleMetadata
lazy from ..encoders.tails import TailEncoder
lazy from ..ratings.draw_rate import DrawRateChange, find_draw_rate_change
lazy from ..ratings.history import HOME_SIDE
lazy from .date_part_selection import find_uninformative_date_parts
lazy from .feature_selection import find_features_to_drop
lazy from .interactions import build_product_encoders
lazy from .level_penalties import fit_level_penalties
lazy from .monotone import resolve_monotonic_constraints
lazy from .text_penalty import fit_text_encoders, search_text_penalty

MAX_HESSIAN_COLUMNS = 4000
_MAX_SAMPLE_ROWS, _MAX_SAMPLE_CELLS = 5000, 2_000_000


@dataclass(frozen=True)
class Problem:
    """An encoded dataset with its loss, ready to be fitted under any hyperparameters."""

    options: Options
    schema: Schema  # Restricted to the features and classes that this fit uses.
    design: Design
    x: DesignMatrix  # With --flexible, which builds its own design, only the text columns.
    inputs: FeatureFrame  # Only --flexible and --effects still need them.
    metadata: SampleMetadata
    initial_loss: Loss
    imputed_counts: Counter[str]  # The number of imputed values in each column.
    reference: str | None = None  # The reference class of the reported coefficients.
    dropped_row_count: int = 0  # The observations that --missing drop removed.
    text_penalties: Mapping[str, float] = field(default_factory=dict)  # Learned L2, by column.
    sample: Dataset | None = None  # A row sample with raw features, for diagnostics.
    fitted_loss: Loss | None = None  # The ordinal loss, once its cutpoints are estimated.

    @property
    def loss(self) -> Loss:
        return self.fitted_loss or self.initial_loss

    @cached_property
    def monotonic_constraints(self) -> dict[str, int]:
        """1 for each feature of --increasing, and −1 for each of --decreasing."""
        if not (self.options.increasing or self.options.decreasing):
            return {}
        return resolve_monotonic_constraints(self.options, self.schema, self.loss)

    @property
    def optimizer(self) -> OptimizerConfig:
        return create_optimizer_config(self.options)

    @cached_property
    def level_penalties(self) -> dict[str, float]:
        """The learned L2 penalties of high-cardinality features; empty with an explicit penalty."""
        if self.options.has_explicit_penalty or not any(
            encoder.entries_per_row for encoder in self.design.encoders
        ):
            return {}
        objective = replace(
            self._build_objective_with_penalties(Hyperparameters(), {}), loss=self.initial_loss
        )
        return fit_level_penalties(objective, self.design, self.metadata.cluster_structure)

    @cached_property
    def draw_rate_change(self) -> DrawRateChange | None:
        """The change in the draw rate, if any, for a penalized --teams fit without --half-life."""
        options, days = self.options, self.metadata.days
        if not self.schema.history or options.half_life or not options.is_penalized:
            return None
        assert days is not None
        return find_draw_rate_change(days, self._compute_draw_mask())

    def _compute_draw_mask(self) -> Bools:
        results = self.schema.history.layout.results if self.schema.history else {}
        return self.metadata.labels.is_in([label for label in results if results[label] == 0.5])

    def build_objective(self, hyperparameters: Hyperparameters) -> Objective:
        """Return the objective for `hyperparameters`, whose `l2` is the minimum level penalty."""
        level_penalties = {
            name: max(penalty, hyperparameters.l2) for name, penalty in self.level_penalties.items()
        }
        return self._build_objective_with_penalties(hyperparameters, level_penalties)

    def _build_objective_with_penalties(
        self, hyperparameters: Hyperparameters, l2_by_feature: dict[str, float]
    ) -> Objective:
        l2, l1 = hyperparameters.l2, self.options.l1
        penalty = Penalty.create_uniform(self.design.get_fixed_mask(bool(l2 or l1)), l2, l1)
        weights = self.compute_sample_weights(hyperparameters.half_life)
        # The text penalties were learned on weights with a mean of 1.
        observation_count = self.metadata.observation_count
        mean_weight = 1.0 if weights is None else float(weights.sum()) / observation_count
        l2_by_feature = l2_by_feature | {
            name: value * mean_weight for name, value in self.text_penalties.items()
        }
        for encoder, span in self.design:
            penalty.l2[span] = l2_by_feature.get(encoder.name, l2)
        y = self.loss.encode_targets(self.metadata.labels.codes)
        return Objective(self.x, y, self.loss, penalty, weights)

    def compute_sample_weights(self, half_life: float) -> Floats | None:
        """Return the row weights, shape (n,), with decay by `half_life` days; None if uniform.

        Unless the weights are absolute, they are scaled up to a mean of 1 per observation, and
        never down. Decay, and the reweighting for `draw_rate_change`, keep the total.
        """
        metadata, weights = self.metadata, self.metadata.sample_weights
        if weights is None and half_life == math.inf and not self.draw_rate_change:
            return None
        weights = np.ones(len(metadata)) if weights is None else weights
        total_weight = float(weights.sum())
        if not metadata.has_absolute_weights:
            total_weight = max(total_weight, metadata.observation_count)
        if metadata.days is not None:
            ages = metadata.days.max() - metadata.days
            weights = weights * 0.5 ** (ages / half_life)
            if change := self.draw_rate_change:
                weights = weights * change.compute_weights(metadata.days, self._compute_draw_mask())
        for name, weight in zip(
            self.schema.classes, metadata.labels.sum_by_level(weights), strict=True
        ):
            if not weight:
                raise metadata.origin.create_error(
                    f"every row of class {quote_text(name)} has weight 0, so it cannot be learned; "
                    "check --weight and --half-life"
                )
        relative_weights: Floats = weights / weights.max()
        return relative_weights * (total_weight / float(relative_weights.sum()))


def create_optimizer_config(options: Options) -> OptimizerConfig:
    """Return the optimizer configuration that `options` specifies."""
    return OptimizerConfig(
        name=options.optimizer_name,
        learning_rate=options.learning_rate,
        iterations=options.iterations,
        batch_size=options.batch_size,
        epochs=options.epochs,
        seed=options.seed,
    )


def prepare_problem(
    dataset: Dataset, schema: Schema, options: Options, *, release_inputs: bool = False
) -> Problem:
    """Select and encode the features of `schema` on `dataset`, and create the loss for `options`.

    `release_inputs` allows `dataset.inputs` to be emptied while the design matrix is built, so that
    a large table is in memory only once.
    """
    references = resolve_references(schema, options)
    if options.selects_features:
        schema = _select_features(dataset, schema)
    if schema.date_features:
        schema = _drop_uninformative_date_parts(dataset, schema)
    initial_observation_count = dataset.metadata.observation_count
    if options.missing == "drop":
        dataset = _drop_incomplete_rows(dataset, schema)
    metadata = drop_absent_classes(dataset.metadata, schema.target)
    reference = references.get(schema.target)
    loss = create_loss(schema.classes, metadata, options, reference)
    schema = replace(schema, classes=metadata.labels.levels)
    encoders = [] if options.flexible else _fit_encoders(dataset, schema, options, references)
    if options.interact:
        encoders += build_product_encoders(options.interact, encoders, dataset)
    text_penalties: dict[str, float] = {}
    if schema.tokenizers:
        text_encoders, text_penalties = _fit_text_features(
            Dataset(dataset.inputs, metadata), schema, options, loss
        )
        encoders += text_encoders
        tokenizers = {encoder.name: schema.tokenizers[encoder.name] for encoder in text_encoders}
        schema = replace(schema, tokenizers=tokenizers)
    design = Design(encoders)
    design.validate_training_limits()
    if options.optimizer_name == "newton" or not options.is_penalized:
        validate_hessian_size(design.width * loss.rows_per_model)
    diagnostics = Diagnostics()
    sample_size = min(_MAX_SAMPLE_ROWS, _MAX_SAMPLE_CELLS // max(len(schema.features), 1))
    row_sample = Dataset(dataset.inputs, metadata).take(sample_indices(len(metadata), sample_size))
    release_inputs = release_inputs and not options.effects
    x = design.build_matrix(dataset.inputs, diagnostics, release_inputs=release_inputs)
    return Problem(
        options=options,
        schema=schema,
        design=design,
        x=x,
        inputs=dataset.inputs,
        metadata=metadata,
        initial_loss=loss,
        imputed_counts=diagnostics.imputed_counts,
        reference=reference,
        text_penalties=text_penalties,
        sample=row_sample,
        dropped_row_count=initial_observation_count - metadata.observation_count,
    )


def _select_features(dataset: Dataset, schema: Schema) -> Schema:
    inputs = dataset.inputs
    classes = ClassPartition(drop_absent_classes(dataset.metadata, schema.target).labels)
    dropped = find_features_to_drop(
        inputs, classes, measure_associations(inputs, classes), schema.target
    )
    if schema.history and schema.history.layout.neutral:  # The symmetric fit needs this feature.
        dropped.pop(HOME_SIDE, None)
    return drop_features(schema, dropped, dataset.metadata)


def _drop_uninformative_date_parts(dataset: Dataset, schema: Schema) -> Schema:
    dropped = find_uninformative_date_parts(dataset, schema)
    if len(dropped) == len(schema.features) and not schema.tokenizers:
        dropped.pop(next(iter(dropped)))  # A model needs one feature.
    return schema.drop_features(dropped)


def _fit_text_features(
    dataset: Dataset, schema: Schema, options: Options, loss: Loss
) -> tuple[Sequence[Encoder], dict[str, float]]:
    """Return the text encoders, and their learned penalties unless the penalty is explicit."""
    text_encoders = fit_text_encoders(dataset, schema)
    if not (text_encoders or schema.features):
        raise dataset.metadata.origin.create_error(
            f"no word of {format_list(map(quote_text, schema.tokenizers))} is in two independent "
            "rows, and there is no other feature; add rows"
        )
    if options.has_explicit_penalty and not options.flexible:
        return text_encoders, {}
    return text_encoders, {
        encoder.name: search_text_penalty(encoder, dataset, loss) for encoder in text_encoders
    }


def drop_features(schema: Schema, dropped: dict[str, str], metadata: SampleMetadata) -> Schema:
    """Return `schema` without the `dropped` features, which map to their reasons.

    If no feature would remain, raise an error that names the source of `metadata`.
    """
    if len(dropped) == len(schema.features) and not schema.tokenizers:
        raise metadata.origin.create_error(
            "no feature differs between the classes by more than chance; use --features all"
        )
    return schema.drop_features(dropped)


def resolve_references(schema: Schema, options: Options) -> dict[str, str]:
    """Map each column of --reference to its level, both spelled as in `schema`."""
    levels_by_column = {name: levels for name, levels in schema.features.items() if levels}
    levels_by_column[schema.target] = schema.classes
    references = {}
    for column, level in options.reference:
        name = find_name(column, levels_by_column)
        if name is None:
            raise DslrError(
                f"no categorical column {quote_text(column)} (--reference); "
                f"{suggest_name(column, levels_by_column)}; --categorical converts a numeric column"
            )
        references[name] = levels_by_column[name][
            find_label_index(level, levels_by_column[name], "level", "--reference")
        ]
    return references


def drop_absent_classes(metadata: SampleMetadata, target: str) -> SampleMetadata:
    """Return `metadata` with only the classes that occur, since an early fold may lack one.

    Raise an error that names `target` if only one class occurs.
    """
    classes = list(metadata.labels.count_levels())
    if len(classes) < 2:
        raise metadata.origin.create_error(format_single_class_error(classes[0], target))
    return replace(
        metadata, labels=CategoricalArray(metadata.labels.encode_with_levels(classes), classes)
    )


def _drop_incomplete_rows(dataset: Dataset, schema: Schema) -> Dataset:
    inputs = dataset.inputs
    missing_masks = {
        name: np.isnan(inputs.numbers[name])
        if levels is None
        else inputs.categories[name].is_in([""])
        for name, levels in schema.features.items()
    }
    row_indices = np.flatnonzero(
        ~np.any([np.zeros(inputs.row_count, bool), *missing_masks.values()], axis=0)
    )
    labels = dataset.metadata.labels
    remaining_classes = labels.take(row_indices).count_levels()
    if lost_classes := [name for name in labels.count_levels() if name not in remaining_classes]:
        is_in_lost_class = labels.is_in(lost_classes)
        most_incomplete_column = max(
            missing_masks, key=lambda name: int(missing_masks[name][is_in_lost_class].sum())
        )
        class_clause = (
            f" of class {format_list(map(quote_text, lost_classes), 5)}"
            if remaining_classes
            else ""
        )
        raise dataset.metadata.origin.create_error(
            f"--missing drop leaves no row{class_clause}; --drop incomplete columns, such as "
            f"{quote_text(most_incomplete_column)}, or leave --missing drop out"
        )
    return dataset.take(row_indices)


def create_loss(
    classes: Sequence[str], metadata: SampleMetadata, options: Options, reference: str | None
) -> Loss:
    """Return the loss that `options` specify for `classes`, with the `reference` class if any."""
    positive = resolve_positive_class(classes, options.positive)
    if positive is None:
        for option, value in (("--cost", options.cost), ("--firth", options.firth)):
            if value:
                raise DslrError(f"{option} needs two classes, not {len(classes)}; leave it out")
        if reference and not options.is_softmax:
            strategy = options.multiclass or "one-vs-all"
            raise DslrError(f"{strategy} has no --reference class; add --multiclass softmax")
        if options.multiclass == Ordinal.name:
            return Ordinal.from_class_totals(metadata.labels.sum_by_level(metadata.counts))
        return (Softmax if options.is_softmax else OneVsAll)(len(metadata.labels.levels))
    if reference == classes[positive] and options.positive:
        raise DslrError("the --positive class cannot also be the --reference; give one of them")
    if options.cost and not options.has_explicit_positive:
        validate_default_positive_class(
            metadata.labels.levels, metadata.labels.sum_by_level(metadata.counts)
        )
    return Binary(1 - classes.index(reference) if reference else positive)


def _fit_encoders(
    dataset: Dataset, schema: Schema, options: Options, references: dict[str, str]
) -> list[Encoder]:
    inputs, counts = dataset.inputs, dataset.metadata.counts
    scaling_weights = dataset.metadata.scaling_weights

    def fit_feature_encoders(name: str) -> list[Encoder]:
        levels = schema.features[name]
        if levels is not None:
            reference = references.get(name)
            return [
                CategoricalEncoder.fit(name, inputs, levels, counts=counts, reference=reference)
            ]
        tail_ranges = schema.tails.get(name, ())
        edges = {tail.is_upper: tail.inlier_edge for tail in tail_ranges}
        numeric_encoder = NumericEncoder.fit(
            name,
            inputs,
            counts=scaling_weights,
            fill_zero=options.missing == "zero",
            is_penalized=options.is_penalized,
            clip=(edges.get(False), edges.get(True)),
        )
        tails = (TailEncoder.fit(name, tail, inputs, scaling_weights) for tail in tail_ranges)
        encoders: list[Encoder] = [
            numeric_encoder,
            *(tail for tail in tails if 0 < tail.proportion < 1),
        ]
        needs_indicator = options.missing == "indicator" or name in schema.indicated_features
        if needs_indicator and (is_missing := np.isnan(inputs.numbers[name])).any():
            encoders.append(
                MissingIndicator(name, weighted_mean(is_missing.astype(np.float64), counts))
            )
        return encoders

    return [encoder for name in schema.features for encoder in fit_feature_encoders(name)]


def validate_hessian_size(weight_count: int) -> None:
    """Raise DslrError if a Hessian of `weight_count` weights would be too large to factorize."""
    if weight_count > MAX_HESSIAN_COLUMNS:
        raise DslrError(
            f"the model has {weight_count:,} weights, and for newton or a fit without a penalty "
            f"the limit is {MAX_HESSIAN_COLUMNS:,}; use the defaults, or fewer --features"
        )
