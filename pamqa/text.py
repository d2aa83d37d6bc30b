import unicodedata


def tidy(name: str) -> str:
    """A name as it is stored: one Unicode form, single spaces."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def match_key(name: str) -> str:
    """The same for every spelling of a site's, person's or file's name that differs only in form or letter case."""
    return tidy(name).casefold()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
