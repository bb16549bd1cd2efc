"""What a user may see and do. Pages and the API both ask here."""

from functools import cached_property
from typing import cast

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import models
from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL
from django.http import HttpRequest

from console.kinds import KINDS
from console.models import Definition, UserGroup


class Role(models.TextChoices):
    ADMINISTRATOR = "administrator"
    OPERATOR = "operator"  # runs what is granted, and edits nothing
    VIEWER = "viewer"


def role_of(user: User) -> Role:
    return Role.ADMINISTRATOR if user.is_superuser else Role.OPERATOR if user.is_staff else Role.VIEWER


def set_role(user: User, role: Role) -> None:
    user.is_superuser, user.is_staff = role == Role.ADMINISTRATOR, role != Role.VIEWER


def grantable() -> QuerySet[Definition]:
    return Definition.objects.filter(kind__in=[name for name, kind in KINDS.items() if kind.is_grantable])


def covered_by(granted: QuerySet[Definition]) -> QuerySet[Definition]:
    """A location brings its integrations, and a batch group its batches."""
    seen = Q(pk__in=granted.values("pk"))
    for name, kind in KINDS.items():
        if kind.granted_with:
            holders = granted.filter(kind=kind.granted_with)
            seen |= Q(pk__in=Definition.objects.filter(kind=name, uses__in=holders).values("pk"))
    return Definition.objects.filter(seen)


class Rights:
    def __init__(self, user: User) -> None:
        self.user, self.role = user, role_of(user)
        self.may_edit = self.role == Role.ADMINISTRATOR
        self.may_run = self.role != Role.VIEWER

    @cached_property
    def has_everything(self) -> bool:
        return self.may_edit or UserGroup.objects.filter(members=self.user, has_everything=True).exists()

    @property
    def definitions(self) -> QuerySet[Definition]:
        """Those that the user sees, together with their runs, logs and rows."""
        if self.may_edit:
            return Definition.objects.all()
        if self.has_everything:
            return grantable()
        return Definition.objects.filter(pk__in=RawSQL("select unnest(%s::bigint[])", [list(self.seen)]))

    @cached_property
    def seen(self) -> dict[int, str]:
        """Their kinds by their ids, so that a page can ask about each of its rows without a query."""
        granted = grantable().filter(granted_to__members=self.user)
        seen = self.definitions if self.has_everything else covered_by(granted)
        return dict(seen.order_by().values_list("pk", "kind"))

    @cached_property
    def outlook(self) -> int:
        """Users for whom it is the same see the same links and buttons."""
        return hash((self.role, self.has_everything, *sorted(() if self.may_edit else self.seen)))

    def sees(self, definition: Definition) -> bool:
        return self.may_edit or definition.pk in self.seen

    def check_role(self, least: Role) -> None:
        if least == Role.ADMINISTRATOR:
            self.check_may_edit()
        elif least == Role.OPERATOR:
            self.check_may_run()

    def check_may_edit(self) -> None:
        if not self.may_edit:
            raise PermissionDenied("Only an administrator can do this.")

    def check_may_run(self) -> None:
        if not self.may_run:
            raise PermissionDenied("Only an operator or an administrator can do this.")


def rights_of(request: HttpRequest) -> Rights:
    """Worked out once for a request, whose user is logged in."""
    assert isinstance(request.user, User)
    if "rights" not in vars(request):
        vars(request)["rights"] = Rights(request.user)
    return cast(Rights, vars(request)["rights"])
