from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models.functions import Lower


class User(AbstractUser):
    """A superuser is the installation's operator. That opens no project: only a membership does."""

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Lower("username"), name="username_is_unique", violation_error_message="That name is taken."
            )
        ]

    @property
    def can_start_projects(self) -> bool:
        return self.is_superuser or self.memberships.filter(role="manager").exists()


class ApiToken(models.Model):
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="api_tokens")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"API token of {self.user}"
