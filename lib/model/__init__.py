"""The fitted model: prediction, explanation, SQL export and the weights file."""
