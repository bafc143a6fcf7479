"""The additive model of --flexible (a GA²M), with penalties fitted by evidence maximization."""
