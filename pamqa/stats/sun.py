"""Sunrise and sunset for many places and days at once."""

import numpy as np
from astral.julian import julianday_to_juliancentury
from astral.sun import eq_of_time, sun_declination

DAY_S = 86_400
_UNIX_EPOCH_JULIAN_DAY = 2_440_587.5
#: The sun's centre when its upper edge, lifted by refraction, touches a level horizon.
_HORIZON = np.radians(-50 / 60)


def sun_times(
    around_s: np.ndarray, latitude: np.ndarray, longitude: np.ndarray, *, rising: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sunrise before, or the sunset after, the solar noon nearest each Unix time, and whether it is real.

    Where the sun stays up, the answer is the moment it is lowest, and where it stays down, the moment it is highest.
    Those are the times that sunrise and sunset approach as a polar day or night begins.

    References
    ----------
    NOAA's solar equations, after Meeus, J. (1991). Astronomical Algorithms.

    Examples
    --------
    >>> noon = np.array(["2024-06-21T12:00"], "datetime64[s]").astype(float)
    >>> times, is_real = sun_times(noon, np.array([51.48]), np.array([0.0]), rising=True)
    >>> str(times.astype("datetime64[s]")[0])[:16], bool(is_real[0])
    ('2024-06-21T03:42', True)
    """
    ahead_s = longitude * DAY_S / 360
    mean_noon = (np.floor((around_s + ahead_s) / DAY_S) + 0.5) * DAY_S - ahead_s
    if not len(mean_noon):
        return mean_noon, np.zeros(0, bool)
    # The sun's place changes slowly, so astral gives it once a day and not once a recording.
    days = np.unique(np.unique(mean_noon // DAY_S)[:, None] + np.arange(-1, 3))
    centuries = [julianday_to_juliancentury(day + _UNIX_EPOCH_JULIAN_DAY) for day in days.tolist()]
    declinations = np.radians([sun_declination(century) for century in centuries])
    early_s = 60 * np.array([eq_of_time(century) for century in centuries])

    times, phi = mean_noon, np.radians(latitude)
    for _ in range(3):
        declination = np.interp(times / DAY_S, days, declinations)
        cosine = (np.sin(_HORIZON) - np.sin(phi) * np.sin(declination)) / (np.cos(phi) * np.cos(declination))
        half_day_s = np.arccos(np.clip(cosine, -1, 1)) / (2 * np.pi) * DAY_S
        times = mean_noon - np.interp(times / DAY_S, days, early_s) + (-half_day_s if rising else half_day_s)
    return times, np.abs(cosine) <= 1
