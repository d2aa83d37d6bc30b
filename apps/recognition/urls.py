from django.urls import path

from apps.recognition import views

app_name = "recognition"
urlpatterns = [path("p/<slug:slug>/birdnet/", views.birdnet, name="birdnet")]
