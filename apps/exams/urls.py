from django.urls import path

from apps.exams import api, exam_views, item_views, standing_views, views

app_name = "exams"
urlpatterns = [
    path("p/<slug:slug>/exams/", views.exam_list, name="list"),
    path("p/<slug:slug>/exams/new/", exam_views.exam_add, name="add"),
    path("p/<slug:slug>/exams/new-practice/", exam_views.exam_add, {"is_practice": True}, name="add-practice"),
    path("p/<slug:slug>/exams/<int:exam_id>/", exam_views.exam_detail, name="detail"),
    path("p/<slug:slug>/exams/<int:exam_id>/change/", exam_views.exam_change, name="change"),
    path("p/<slug:slug>/exams/<int:exam_id>/items/", item_views.item_list, name="items"),
    path("p/<slug:slug>/exams/<int:exam_id>/start/", views.exam_start, name="start"),
    path("p/<slug:slug>/exams/items/<int:item_id>/", item_views.item_change, name="item"),
    path("p/<slug:slug>/exams/attempts/<int:attempt_id>/", views.attempt_page, name="attempt"),
    path("p/<slug:slug>/exams/attempts/<int:attempt_id>/change/", exam_views.attempt_change, name="attempt-change"),
    path("p/<slug:slug>/qualification/", standing_views.standing_list, name="standings"),
    path("p/<slug:slug>/qualification/<int:member_id>/appoint/", standing_views.verifier_appoint, name="appoint"),
    path("api/v1/attempts/<int:attempt_id>/", api.attempt_state, name="state"),
    path("api/v1/attempts/<int:attempt_id>/finish/", api.finish, name="finish"),
    path("api/v1/attempts/<int:attempt_id>/questions/<int:number>/", api.answer, name="answer"),
    path("api/v1/attempts/<int:attempt_id>/questions/<int:number>/<kind>/", api.Media.as_view(), name="question-media"),
    path("api/v1/exam-items/<int:item_id>/<kind>/", api.Media.as_view(), name="item-media"),
]
