from apps.projects.models import Project, Site
from pamqa.text import match_key, tidy
from pamqa.zones import zone_at


def site_save(*, site: Site) -> Site:
    """Store a site. One with a position and no zone gets the zone of that place."""
    site.name, site.key = tidy(site.name)[:200], match_key(site.name)
    if not site.timezone and site.latitude is not None and site.longitude is not None:
        site.timezone = zone_at(site.latitude, site.longitude)
    site.save()
    return site


class SiteIndex:
    """A project's sites by name, for an import that meets each of them many times."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.by_key = {site.key: site for site in project.sites.all()}

    def find(self, name: str) -> Site | None:
        return self.by_key.get(match_key(name))

    def ensure(self, name: str, latitude: float | None = None, longitude: float | None = None) -> Site | None:
        """The site of that name, added if new. A position fills a gap, and never replaces one."""
        if not name.strip():
            return None
        site = self.find(name) or Site(project=self.project, name=name)
        gains_position = site.latitude is None and latitude is not None and longitude is not None
        if gains_position:
            site.latitude, site.longitude = latitude, longitude
        if gains_position or site.pk is None:
            self.by_key[match_key(name)] = site_save(site=site)
        return site
