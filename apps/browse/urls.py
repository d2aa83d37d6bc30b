from django.urls import path

from apps.browse import people, views

app_name = "browse"
urlpatterns = [
    path("p/<slug:slug>/tags/", views.tag_list, name="tags"),
    path("p/<slug:slug>/tags/<int:tag_id>/", views.tag_detail, name="tag"),
    path("p/<slug:slug>/recordings/<int:recording_id>/", views.recording_detail, name="recording"),
    path("p/<slug:slug>/ties/", views.ties, name="ties"),
    path("p/<slug:slug>/corrections/", views.corrections, name="corrections"),
    path("p/<slug:slug>/authors/", people.person_list, name="people"),
    path("p/<slug:slug>/authors/<int:person_id>/", people.person_change, name="person"),
]
