from django.urls import path

from apps.taxonomy import api, views

app_name = "taxonomy"
urlpatterns = [
    path("p/<slug:slug>/species/", views.species_list, name="list"),
    path("p/<slug:slug>/species/add/", views.species_add, name="add"),
    path("p/<slug:slug>/species/new/", views.species_edit, name="new"),
    path("p/<slug:slug>/species/<int:species_id>/", views.species_edit, name="edit"),
    path("api/v1/projects/<slug:slug>/species/search/", api.search, name="search"),
]
