from django.urls import path

from apps.recordings import add_views, media, repair_views, upload_api, views

app_name = "recordings"
urlpatterns = [
    path("p/<slug:slug>/recordings/", views.recording_list, name="list"),
    path("p/<slug:slug>/recordings/effort/", views.effort, name="effort"),
    path("p/<slug:slug>/recordings/check/", views.check, name="check"),
    path("p/<slug:slug>/recordings/add/", add_views.register, name="register"),
    path("p/<slug:slug>/recordings/uploaded/", add_views.uploaded, name="uploaded"),
    path("p/<slug:slug>/recordings/uploaded/discard/", add_views.discard, name="discard"),
    path("p/<slug:slug>/recordings/deployments/", repair_views.deployments, name="deployments"),
    path("p/<slug:slug>/recordings/deployments/<int:deployment_id>/remove/", repair_views.remove, name="remove"),
    path("p/<slug:slug>/recordings/clock/", repair_views.clock, name="clock"),
    path("p/<slug:slug>/recordings/relink/", repair_views.relink, name="relink"),
    path("p/<slug:slug>/folders/", add_views.folders, name="folders"),
    path("api/v1/projects/<slug:slug>/uploads/", upload_api.UploadOffer.as_view(), name="upload"),
    path("api/v1/projects/<slug:slug>/uploads/<int:file_id>/", upload_api.UploadPiece.as_view(), name="piece"),
    path("api/v1/recordings/<int:recording_id>/spectrogram/", media.Spectrogram.as_view(), name="spectrogram"),
    path("api/v1/recordings/<int:recording_id>/audio/", media.Clip.as_view(), name="audio"),
]
