from django.urls import path

from apps.dashboard import views

app_name = "dashboard"
urlpatterns = [
    path("", views.start, name="start"),
    path("projects/", views.project_list, name="projects"),
    path("p/<slug:slug>/", views.home, name="home"),
]
