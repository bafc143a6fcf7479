"""Columnar tables, and their sources: CSV, Excel and Parquet files, DataFrames and arrays."""
