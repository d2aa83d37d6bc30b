from django.urls import path

from apps.library import api, views
from apps.library.models import ReferenceClip
from apps.recordings.media import Clip, Spectrogram

app_name = "library"
urlpatterns = [
    path("p/<slug:slug>/library/", views.clip_list, name="list"),
    path("p/<slug:slug>/library/<int:clip_id>/remove/", views.clip_delete, name="remove"),
    path("api/v1/projects/<slug:slug>/examples/", api.examples, name="examples"),
    path("api/v1/projects/<slug:slug>/stars/<int:tag_id>/", api.star, name="star"),
    path("api/v1/clips/<int:recording_id>/spectrogram/", Spectrogram.as_view(model=ReferenceClip), name="spectrogram"),
    path("api/v1/clips/<int:recording_id>/audio/", Clip.as_view(model=ReferenceClip), name="audio"),
]
