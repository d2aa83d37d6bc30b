from django.urls import path

from apps.jobs import views

app_name = "jobs"
urlpatterns = [
    path("p/<slug:slug>/jobs/", views.job_list, name="list"),
    path("p/<slug:slug>/jobs/<int:job_id>/", views.job_detail, name="detail"),
    path("p/<slug:slug>/jobs/<int:job_id>/cancel/", views.job_stop, name="cancel"),
    path("p/<slug:slug>/jobs/<int:job_id>/resume/", views.job_resume, name="resume"),
]
