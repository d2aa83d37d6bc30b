"""How recordings are to be chosen for transcription. Light enough for models and forms to import."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from pamqa.errors import Refusal

#: In the order in which they come in a day. Midnight is by the site's clock.
ANCHORS = ("midnight", "sunrise", "sunset")
#: Recorders lose a few seconds of a scheduled length to waking up.
LENGTH_SLACK = 0.02


@dataclass(frozen=True)
class Window:
    """A time of day, from one whole minute to another, both included."""

    name: str
    start: str
    start_min: int
    end: str
    end_min: int

    def __post_init__(self) -> None:
        if not {self.start, self.end} <= set(ANCHORS):
            raise Refusal(f"“{self.name}” must be timed from midnight, sunrise or sunset.")
        if self.start == self.end and not 0 <= self.end_min - self.start_min < 1440:
            raise Refusal(f"“{self.name}” must end after it starts, and within a day.")

    @property
    def ends_next_day(self) -> bool:
        return ANCHORS.index(self.end) < ANCHORS.index(self.start)

    def __str__(self) -> str:
        ends = ((self.start, self.start_min), (self.end, self.end_min))
        return " to ".join(f"{anchor} {minutes:+d} min".replace("-", "−") for anchor, minutes in ends)


@dataclass(frozen=True)
class Design:
    #: With none, any time of day will do.
    windows: tuple[Window, ...] = ()
    #: How many runs of dates a deployment is split into. Two splits it at the median date.
    date_parts: int = 1
    #: None takes every recording.
    per_stratum: int | None = 1
    #: None takes each recording whole.
    length_s: float | None = None
    #: How many of a deployment's tasks have the longer length.
    long_count: int = 0
    long_s: float = 600
    from_date: str = ""
    to_date: str = ""
    #: A site that is silent for longer than this begins a new deployment.
    gap_days: int = 90

    def __post_init__(self) -> None:
        if self.long_count and not (self.length_s and self.long_s > self.length_s):
            raise Refusal("The long tasks must be longer than the others. Give both lengths, or have no long tasks.")
        if self.per_stratum and self.long_count > self.tasks_a_deployment:
            raise Refusal(f"A site has only {self.tasks_a_deployment} tasks, so {self.long_count} cannot be long.")
        if self.from_date and self.to_date and self.to_date < self.from_date:
            raise Refusal("The last date is before the first. Give each its year.")
        if len({window.name for window in self.windows}) < len(self.windows):
            raise Refusal("Give each time of day a name of its own.")

    @property
    def tasks_a_deployment(self) -> int:
        return max(1, len(self.windows)) * self.date_parts * (self.per_stratum or 0)

    @property
    def needs_times(self) -> bool:
        return bool(self.windows or self.date_parts > 1 or self.from_date or self.to_date)

    @property
    def needs_sun(self) -> bool:
        return any({window.start, window.end} != {"midnight"} for window in self.windows)

    def stratum_name(self, window: int, part: int) -> str:
        time = self.windows[window].name if self.windows else "Any time"
        if self.date_parts == 2:
            return f"{time}, {('up to', 'after')[part]} the median date"
        return f"{time}, dates {part + 1} of {self.date_parts}" if self.date_parts > 1 else time

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = stored | {"windows": tuple(Window(**window) for window in stored["windows"])}
        return cls(**fields)


DAWN = (
    Window("Early dawn", "sunrise", -60, "sunrise", 50),
    Window("Mid dawn", "sunrise", 51, "sunrise", 150),
    Window("Late dawn", "sunrise", 151, "sunrise", 300),
)
DUSK = Window("Dusk", "sunset", -30, "sunset", 30)
NIGHT = Window("Night", "sunset", 31, "sunrise", -61)

PRESETS = {
    "dawn": Design(DAWN, date_parts=2, length_s=180, long_count=1, long_s=600),
    "night": Design((DUSK, NIGHT), date_parts=2, length_s=180),
    "all": Design(per_stratum=None),
}
