from datetime import UTC, datetime

import ephem
import numpy as np
import pytest

from pamqa.stats.sun import sun_times


def by_ephem(noon_s, latitude, longitude, rising):
    """PyEphem works from the VSOP87 theory, and shares no code or series with NOAA's equations."""
    observer = ephem.Observer()
    observer.lat, observer.lon, observer.pressure, observer.horizon = str(latitude), str(longitude), 0, "-0:34"
    observer.date = datetime.fromtimestamp(noon_s, UTC).replace(tzinfo=None)
    found = observer.previous_rising(ephem.Sun()) if rising else observer.next_setting(ephem.Sun())
    return found.datetime().replace(tzinfo=UTC).timestamp()


@pytest.mark.parametrize("rising", [True, False])
def test_sunrise_and_sunset_agree_with_an_independent_ephemeris_to_two_minutes(rising):
    rng = np.random.default_rng(1)
    latitude, longitude = rng.uniform(-65, 65, 1000), rng.uniform(-180, 180, 1000)
    noon_s = rng.integers(7300, 25_000, 1000) * 86_400 + 43_200 - longitude * 240
    times, is_real = sun_times(noon_s, latitude, longitude, rising=rising)

    expected = [by_ephem(*place, rising) for place in zip(noon_s, latitude, longitude, strict=True)]
    assert is_real.all()
    assert np.abs(times - expected).max() < 120


def test_in_the_arctic_the_same_days_have_no_sunrise_and_the_others_agree():
    noon_s = datetime(2024, 1, 1, 10, 44, tzinfo=UTC).timestamp() + np.arange(366) * 86_400
    times, is_real = sun_times(noon_s, np.full(366, 69.65), np.full(366, 18.96), rising=True)

    expected = np.full(366, np.nan)
    for day, noon in enumerate(noon_s):
        try:
            expected[day] = by_ephem(noon, 69.65, 18.96, True)
        except ephem.CircumpolarError:
            continue
    assert (is_real != ~np.isnan(expected)).sum() <= 2
    assert np.nanmax(np.abs(times - expected)[is_real]) < 120
    assert (noon_s - times)[172] == pytest.approx(12 * 3600, abs=300)  # Midsummer: when the sun is lowest.
    assert (noon_s - times)[355] == pytest.approx(0, abs=300)  # Midwinter: when it is highest.
