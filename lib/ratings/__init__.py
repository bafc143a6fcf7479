"""--teams: team ratings and other features computed from the games before each game."""
