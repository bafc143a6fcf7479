"""Five database engines behind one function: load a table, and run a query on it."""

import math
import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from decimal import Decimal

import pandas as pd
import pytest

TABLE_NAME = 'my "rows"'


def infer_column_type(values):
    value = next(value for value in values if value is not None)
    types = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE PRECISION", Decimal: "DECIMAL(18, 2)"}
    return types.get(type(value), "VARCHAR(100)")


def list_rows(columns, supports_nan):
    return [
        tuple(
            None if isinstance(value, float) and math.isnan(value) and not supports_nan else value
            for value in row
        )
        for row in zip(*columns.values(), strict=True)
    ]


def create_runner(connection, placeholder, quote='"', supports_nan=True):
    """Return a function that loads {name: values} through a DB-API connection, and runs a query."""

    def quote_name(name):
        return quote + name.replace(quote, 2 * quote) + quote

    def run_query(query, columns):
        table, cursor = quote_name(TABLE_NAME), connection.cursor()
        definitions = (f"{quote_name(name)} {infer_column_type(columns[name])}" for name in columns)
        cursor.execute(f"DROP TABLE IF EXISTS {table}")
        cursor.execute(f"CREATE TABLE {table} ({', '.join(definitions)})")
        rows = list_rows(columns, supports_nan)
        row_template = f"({', '.join([placeholder] * len(columns))})"
        cursor.execute(
            f"INSERT INTO {table} VALUES {', '.join([row_template] * len(rows))}",
            [value for row in rows for value in row],
        )
        cursor.execute(query)
        names = [column[0] for column in cursor.description]
        return pd.DataFrame(list(cursor.fetchall()), columns=names)

    return run_query


def get_socket_path(relative_path):
    if not os.environ.get("DSLR_DATABASE_DIRECTORY"):
        pytest.skip("PostgreSQL and MariaDB are not running; see .ci/start-databases")
    return os.path.join(os.environ["DSLR_DATABASE_DIRECTORY"], relative_path)


@contextmanager
def open_sqlite():
    sqlite3.register_adapter(Decimal, str)
    with closing(sqlite3.connect(":memory:")) as connection:
        yield create_runner(connection, "?")


@contextmanager
def open_duckdb():
    import duckdb

    with duckdb.connect() as connection:
        yield create_runner(connection, "?")


@contextmanager
def open_postgres():
    import pg8000.dbapi

    path = get_socket_path("postgres/.s.PGSQL.5432")
    with closing(pg8000.dbapi.connect("dslr", database="postgres", unix_sock=path)) as connection:
        connection.autocommit = True
        connection.cursor().execute("SET search_path = pg_temp")
        yield create_runner(connection, "%s")


@contextmanager
def open_mysql():
    import pymysql

    with pymysql.connect(user="root", unix_socket=get_socket_path("mariadb/socket")) as connection:
        database = f"dslr_{connection.thread_id()}"
        connection.query(f"CREATE DATABASE {database}")
        connection.select_db(database)
        yield create_runner(connection, "%s", quote="`", supports_nan=False)
        connection.query(f"DROP DATABASE {database}")


@contextmanager
def open_spark():
    spark_sql = pytest.importorskip("pyspark.sql", reason="PySpark is not installed")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java, which is not installed")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    session = spark_sql.SparkSession.builder.master("local[1]").getOrCreate()

    def run_query(query, columns):
        schema = ", ".join(
            f"`{name}` {infer_column_type(values)}".replace(" PRECISION", "").replace(
                "VARCHAR(100)", "STRING"
            )
            for name, values in columns.items()
        )
        table = session.createDataFrame(list_rows(columns, supports_nan=True), schema)
        table.createOrReplaceTempView(f"`{TABLE_NAME}`")
        result = session.sql(query)
        return pd.DataFrame(list(map(tuple, result.collect())), columns=result.columns)

    yield run_query
    session.stop()


ENGINES = {
    "sqlite": open_sqlite,
    "duckdb": open_duckdb,
    "postgres": open_postgres,
    "mysql": open_mysql,
    "spark": open_spark,
}
