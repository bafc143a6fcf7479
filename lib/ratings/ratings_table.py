"""The state of a set of rating systems for every team, after the last day of training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..utils.arrays import Floats, Ints
from ..utils.json_fields import Document, get_field, require_field
from . import updates
from .systems import State


@dataclass(frozen=True)
class RatingsTable:
    """The `state` of `systems`, in which each array has one value for each of `teams`."""

    systems: updates.Systems
    teams: Sequence[str]
    state: State

    def compute_rating_differences(
        self, first_indices: Ints, second_indices: Ints, days: Ints
    ) -> dict[str, Floats]:
        """Return each system's feature for future games on `days`.

        In `first_indices` and `second_indices`, len(teams) denotes a new team, which has the
        initial state.
        """
        initial_state = updates.build_initial_state(self.systems)
        states = {
            name: np.append(values, initial_state[name]) for name, values in self.state.items()
        }
        first, second = (
            updates.advance_to_day(self.systems, updates.select_teams(states, team_indices), days)
            for team_indices in (first_indices, second_indices)
        )
        return updates.compute_rating_differences(self.systems, first, second, days)

    def to_document(self) -> Document:
        """Return each team's state by team name, for the weights file."""
        return {
            team: {name: float(values[index]) for name, values in self.state.items()}
            for index, team in enumerate(self.teams)
        }

    @classmethod
    def from_document(cls, systems: updates.Systems, teams: Document) -> RatingsTable:
        """Validate the saved state of `systems` in `teams`, and return the table."""
        require_field(teams, "teams")
        team_states = [get_field(teams, team, dict) for team in teams]
        state = {
            name: np.array([get_field(team_state, name, float) for team_state in team_states])
            for name in updates.build_initial_state(systems)
        }
        for name, values in state.items():
            require_field(not name.endswith("_variance") or values.min() > 0, "teams")
            require_field(name != "experience" or values.min() >= 0, "teams")
        return cls(systems, list(teams), state)
