"""Inserting tags by the million. Most columns of a batch hold one value, and SQLite need be told that only once."""

import polars as pl
from django.db import connection

from apps.tags.models import Tag
from pamqa.bulk import insert_frame

#: With every column, this stays below SQLite's 32,766 parameters.
ROWS_A_STATEMENT = 500


def tags_insert(tags: pl.DataFrame) -> None:
    """Does what `insert_frame` does."""
    if connection.vendor != "sqlite" or tags.height < ROWS_A_STATEMENT:
        insert_frame(Tag, tags)
        return
    is_same = tags.select(pl.all().eq_missing(pl.all().first()).all()).row(0, named=True)
    varying = [name for name in tags.columns if not is_same[name]]
    same = {
        field.attname: field.get_db_prep_save(field.get_default(), connection)
        for field in Tag._meta.concrete_fields
        if field.attname not in tags and not field.primary_key
    } | tags.drop(varying).row(0, named=True)

    names = ", ".join(map(connection.ops.quote_name, [*same, *varying]))
    row = f"({', '.join(['%s'] * len(varying))})"
    start = f"INSERT INTO {Tag._meta.db_table} ({names}) SELECT {'%s, ' * len(same)}* FROM (VALUES "
    left = tags.height % ROWS_A_STATEMENT
    parameters = []
    for part in tags.head(tags.height - left).select(varying).iter_slices(ROWS_A_STATEMENT):
        cells = [None] * (part.height * part.width)
        for place, column in enumerate(part.iter_columns()):
            cells[place :: part.width] = column.to_list()
        parameters.append([*same.values(), *cells])
    with connection.cursor() as cursor:
        cursor.executemany(f"{start}{', '.join([row] * ROWS_A_STATEMENT)})", parameters)
    insert_frame(Tag, tags.tail(left))
