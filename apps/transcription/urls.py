from django.urls import include, path

from apps.transcription import api, draw_views, views

app_name = "transcription"
task_api = [
    path("", api.Work.as_view(), name="api"),
    path("tags/<uuid:key>/", api.Box.as_view(), name="box"),
    path("noise/", api.Noise.as_view(), name="noise"),
    path("submit/", api.Submit.as_view(), name="submit"),
    path("reject/", api.Reject.as_view(), name="reject"),
]
urlpatterns = [
    path("p/<slug:slug>/transcribe/", views.start, name="start"),
    path("p/<slug:slug>/transcribe/progress/", draw_views.progress, name="progress"),
    path("p/<slug:slug>/transcribe/draws/new/", draw_views.draw_add, name="draw-add"),
    path("p/<slug:slug>/transcribe/draws/<int:draw_id>/", draw_views.draw_detail, name="draw"),
    path("p/<slug:slug>/tasks/", views.task_list, name="list"),
    path("p/<slug:slug>/tasks/mine/", views.mine, name="mine"),
    path("p/<slug:slug>/tasks/<int:task_id>/", views.tag, name="tag"),
    path("p/<slug:slug>/tasks/<int:task_id>/manage/", views.manage, name="manage"),
    path("api/v1/tasks/<int:task_id>/", include(task_api)),
]
