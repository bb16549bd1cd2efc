import django_tables2 as tables
from django.contrib.auth.models import User
from django.db.models import Count, QuerySet

from console.access.rights import role_of
from console.models import UserGroup
from console.tables import NUMBER, SearchFilters, Table, TimeColumn

_NAME = {"a": {"class": "fw-medium"}}


class UserTable(Table):
    username = tables.Column("Name", linkify=("users:detail", [tables.A("pk")]), attrs=_NAME)
    role = tables.Column(empty_values=(), order_by=("-is_superuser", "-is_staff"))
    user_groups = tables.ManyToManyColumn(verbose_name="Groups")
    last_login = TimeColumn(verbose_name="Last login")

    def render_role(self, record: User) -> str:
        return role_of(record).label + ("" if record.is_active else ", deactivated")


class UserFilters(SearchFilters):
    searched = ("username",)


class GroupTable(Table):
    name = tables.Column(linkify=("user_groups:detail", [tables.A("pk")]), attrs=_NAME)
    member_count = tables.Column("Members", attrs=NUMBER)
    grant_count = tables.Column("Grants", attrs=NUMBER)

    def render_grant_count(self, record: UserGroup, value: int) -> object:
        return "Everything" if record.has_everything else value


def with_counts(groups: QuerySet[UserGroup]) -> QuerySet[UserGroup]:
    counts = {"member_count": Count("members", distinct=True), "grant_count": Count("granted", distinct=True)}
    return groups.annotate(**counts).order_by("name")
