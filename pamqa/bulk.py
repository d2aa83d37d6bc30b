"""Moving many rows between the database and polars, where model instances would cost ten times as much."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl
from django.core.exceptions import EmptyResultSet
from django.db import connection, models

BATCH_ROWS = 50_000


def read_batches(queryset: models.QuerySet, schema: Mapping[str, Any]) -> Iterator[pl.DataFrame]:
    """Stream the fields and annotations that `schema` names, as numbers, text or booleans, from one query."""
    try:
        sql, parameters = queryset.values_list(*schema).query.sql_with_params()
    except EmptyResultSet:
        return
    with connection.chunked_cursor() as cursor:
        cursor.execute(sql, parameters)
        while rows := cursor.fetchmany(BATCH_ROWS):
            yield pl.DataFrame(rows, schema=dict(schema), orient="row")


def read_frame(queryset: models.QuerySet, schema: Mapping[str, Any]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=dict(schema)), *read_batches(queryset, schema)])


def insert_frame(model: type[models.Model], frame: pl.DataFrame) -> None:
    """Insert rows whose columns are named as the model's. A field that the frame lacks gets its default."""
    defaults = {
        field.column: pl.lit(field.get_db_prep_save(field.get_default(), connection))
        for field in model._meta.concrete_fields
        if field.column and field.column not in frame.columns and not field.primary_key and not field.null
    }
    frame = frame.with_columns(**defaults)
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, frame.columns))})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN (FORMAT csv)") as copy:
                copy.write(frame.write_csv(include_header=False))
        else:
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * frame.width)})", frame.rows())


def update_rows(rows: Sequence[models.Model], fields: Sequence[str]) -> None:
    """Save these fields of each row. Django's bulk_update builds a CASE for every cell, and is many times slower."""
    if not rows:
        return
    meta, quote = rows[0]._meta, connection.ops.quote_name
    columns = [field for field in meta.concrete_fields if field.name in fields]
    assignments = ", ".join(f"{quote(str(field.column))} = %s" for field in columns)
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {quote(meta.db_table)} SET {assignments} WHERE id = %s",
            [[*(f.get_db_prep_save(getattr(row, f.attname), cursor.db) for f in columns), row.pk] for row in rows],
        )
