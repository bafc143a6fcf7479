"""Classification metrics, calibration statistics, decision analysis and their intervals."""
