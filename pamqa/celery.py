import os

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "pamqa.settings")

app = Celery("pamqa", include=["apps.jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")

if settings.CELERY_BROKER_URL.startswith("sqla+"):
    from kombu.transport.sqlalchemy import Transport

    # As a transport option this would be handed on to SQLAlchemy, which refuses it.
    Transport.polling_interval = 0.1
