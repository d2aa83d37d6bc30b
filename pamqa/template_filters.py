"""How numbers and times are written on every page."""

from datetime import datetime

from django import template

register = template.Library()


@register.filter
def percent(share: float | None, digits: int = 1) -> str:
    return "–" if share is None else f"{share * 100:.{digits}f}%"


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:,.1f} h"


@register.filter
def kilohertz(hertz: float) -> str:
    return f"{round(hertz / 1000, 2):g} kHz"


@register.filter
def offset(seconds: float) -> str:
    """A place in a recording, as 2:05.3."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


@register.filter
def site_time(moment: datetime | None) -> str:
    """A time in its own zone with its offset, whatever the zone of the server or the browser."""
    if moment is None:
        return "–"
    text = moment.isoformat(" ", "seconds")
    return f"{text[:19]} {text[19:] or '(zone unknown)'}"
