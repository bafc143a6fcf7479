"""Schema inference: the role and format of each column, and the clusters of dependent rows."""
