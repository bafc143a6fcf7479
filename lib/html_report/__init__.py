"""The self-contained HTML report of a model, which `document` renders from a `context`."""
