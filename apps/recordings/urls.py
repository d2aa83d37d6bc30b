from django.urls import path

from apps.recordings import media, views

app_name = "recordings"
urlpatterns = [
    path("p/<slug:slug>/recordings/", views.recording_list, name="list"),
    path("p/<slug:slug>/recordings/add/", views.register, name="register"),
    path("p/<slug:slug>/folders/", views.folders, name="folders"),
    path("api/v1/recordings/<int:recording_id>/spectrogram/", media.Spectrogram.as_view(), name="spectrogram"),
    path("api/v1/recordings/<int:recording_id>/audio/", media.Clip.as_view(), name="audio"),
]
