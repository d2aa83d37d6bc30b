from django.urls import path

from apps.imports import views

app_name = "imports"
urlpatterns = [path("p/<slug:slug>/import/<slug:kind>/", views.table, name="table")]
