"""Speed, log loss and interval coverage benchmarks. Not part of the installed package."""
