from typing import Any

from django import forms
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from console.access.accounts import save_user
from console.access.rights import Role, grantable, role_of, set_role
from console.errors import RefusedError
from console.forms import MultiPicker
from console.kinds import KINDS
from console.models import Definition, UserGroup
from console.overwriting import is_outdated, watch


class Named(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    def __init__(self, among: QuerySet[Any], **options: Any) -> None:
        super().__init__(among, required=False, widget=MultiPicker("None"), **options)

    def label_from_instance(self, obj: Any) -> str:
        return obj.name if isinstance(obj, Definition) else str(obj)


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.VIEWER, widget=forms.RadioSelect)
    user_groups = Named(UserGroup.objects.all(), label="Groups")

    @transaction.atomic
    def store(self, user: User) -> None:
        set_role(user, Role(self.cleaned_data["role"]))
        save_user(user)
        user.user_groups.set(self.cleaned_data["user_groups"])


class NewUserForm(UserCreationForm, RoleForm):  # type: ignore[type-arg]
    pass


class UserForm(RoleForm):
    is_active = forms.BooleanField(
        label="Active", required=False, help_text="Otherwise the user cannot log in, and their tokens do not work."
    )

    def __init__(self, data: Any, user: User) -> None:
        groups = [*user.user_groups.values_list("pk", flat=True)]
        super().__init__(data, initial={"role": role_of(user), "user_groups": groups, "is_active": user.is_active})
        watch(self, self.initial)

    def store(self, user: User) -> None:
        user.is_active = self.cleaned_data["is_active"]
        super().store(user)


class GroupForm(forms.Form):
    name = forms.CharField(max_length=200)
    members = Named(User.objects.order_by("username"))
    has_everything = forms.BooleanField(label="Everything, also what is added later", required=False)

    def __init__(self, data: Any, group: UserGroup) -> None:
        self.group = group
        holders = [kind.granted_with for kind in KINDS.values()]
        kinds = sorted((it for it in KINDS.values() if it.is_grantable), key=lambda it: it.name not in holders)
        initial: dict[str, Any] = {"name": group.name, "has_everything": group.has_everything}
        if group.pk:
            granted = [*group.granted.values_list("kind", "pk")]
            initial["members"] = [*group.members.order_by("pk").values_list("pk", flat=True)]
            initial |= {it.section: [pk for kind, pk in granted if kind == it.name] for it in kinds}
        super().__init__(data, initial=initial)
        watch(self, initial)
        self._sections = [kind.section for kind in kinds]
        for kind in kinds:
            brought = " and ".join(words(it.name) for it in KINDS.values() if it.granted_with == kind.name)
            self.fields[kind.section] = Named(
                grantable().filter(kind=kind.name).only("name"),
                label=words(kind.name).capitalize(),
                help_text=brought and f"With their {brought}, also later ones.",
            )

    @property
    def grant_fields(self) -> list[forms.BoundField]:
        return [self[section] for section in self._sections]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if UserGroup.objects.filter(name__iexact=name).exclude(pk=self.group.pk).exists():
            raise forms.ValidationError("There is already a group of this name.")
        return name

    def granted(self) -> QuerySet[Definition]:
        """As the form stands, even if it is unfinished."""
        if self.is_bound:
            self.is_valid()
            ids = [each.pk for section in self._sections for each in self.cleaned_data.get(section, ())]
        else:
            ids = [pk for section in self._sections for pk in self.initial.get(section, ())]
        return grantable().filter(pk__in=ids)

    @transaction.atomic
    def store(self) -> None:
        self.group.name, self.group.has_everything = self.cleaned_data["name"], self.cleaned_data["has_everything"]
        self.group.save()
        self.group.members.set(self.cleaned_data["members"])
        self.group.granted.set(self.granted())


def words(kind: str) -> str:
    """For several of a kind."""
    return KINDS[kind].section.replace("_", " ")


def refuse_if_outdated(form: forms.Form) -> None:
    """Saving would give back a right that someone else has just taken away. Refuses once."""
    if is_outdated(form, form.initial):
        raise RefusedError(
            "This was changed after you opened it, so nothing was saved. Open it again to see the change, "
            "or save again to replace it."
        )
