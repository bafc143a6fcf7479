"""Option definitions, value parsers and conflict rules. Nothing here imports numpy."""
