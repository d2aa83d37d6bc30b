from django.urls import path

from apps.agreement import api, views

app_name = "agreement"
urlpatterns = [
    path("p/<slug:slug>/errors/", views.errors, name="errors"),
    path("p/<slug:slug>/errors/summary/", views.rate_summary, name="summary"),
    path("p/<slug:slug>/model/", views.model, name="model"),
    path("p/<slug:slug>/model/refit/", views.refit, name="refit"),
    path("api/v1/projects/<slug:slug>/error-rate/", api.error_rate, name="error-rate"),
]
