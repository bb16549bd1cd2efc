"""Who may use each page. A route that is not listed here is for administrators only."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from urllib.parse import urlsplit

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404
from django.urls import ResolverMatch, resolve

from console.access.rights import Rights, Role
from console.kinds import KINDS
from console.models import Definition


@dataclass(frozen=True)
class Rule:
    reads: Role  # the least role that may GET
    writes: Role = Role.ADMINISTRATOR  # and use any other method
    about: Literal["definition", "run"] | None = None  # what its `pk` names, which must be granted


VIEWER, OPERATOR, ADMINISTRATOR = Role.VIEWER, Role.OPERATOR, Role.ADMINISTRATOR


def _rule(routes: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(routes.split(), rule)


RULES = {
    # One's own account.
    **_rule("console:logout console:password tokens:list tokens:revoke", Rule(VIEWER, VIEWER)),
    **_rule("api:openapi-view api:openapi-json", Rule(VIEWER)),
    # Lists, which hold only what is granted.
    **_rule("runs:dashboard runs:list pipelines:list batches:list integrations:list locations:list", Rule(VIEWER)),
    **_rule("partitioned_objects:list replications:list search:all", Rule(VIEWER)),
    # Looking.
    **_rule("runs:detail runs:log runs:child", Rule(VIEWER, about="run")),
    **_rule(
        """runs:recent search:links
           pipelines:detail pipelines:cards pipelines:history
           batches:detail batches:files
           integrations:detail integrations:rows integrations:download integrations:workbench_first_rows
           integrations:files integrations:file
           locations:detail locations:try locations:export
           partitioned_objects:detail partitioned_objects:partitions partitioned_objects:data
           partitioned_objects:archive dtps:screen requests:list requests:detail requests:stack
           replications:detail replications:triggers replications:sql""",
        Rule(VIEWER, about="definition"),
    ),
    **_rule("pipelines:changes integrations:row_members", Rule(VIEWER, VIEWER, "definition")),  # a POST that only reads
    # Running.
    **_rule("runs:cancel runs:retry runs:retry_child", Rule(OPERATOR, OPERATOR, "run")),
    **_rule(
        """runs:start runs:loads runs:forecast integrations:run_child integrations:preview_child requests:run_error_dtp
           batches:fix_file batches:read_name batches:discard_file batches:requeue_files
           replications:start replications:pause replications:catch_up""",
        Rule(OPERATOR, OPERATOR, "definition"),
    ),
    # The query names a load or a file, so the view checks the grant.
    **_rule("integrations:workbench integrations:workbench_download", Rule(VIEWER)),
    **_rule("integrations:workbench_values", Rule(VIEWER, VIEWER)),
    **_rule("inbox:upload inbox:choices", Rule(OPERATOR, OPERATOR)),
}


def check(rights: Rights, route: ResolverMatch, method: str) -> None:
    """What is not granted is as if it did not exist."""
    rule = RULES.get(route.view_name, Rule(ADMINISTRATOR))
    rights.check_role(rule.reads if method in ("GET", "HEAD") else rule.writes)
    if rights.may_edit or not rule.about:
        return
    pk = route.kwargs["pk"]
    if not (pk in rights.seen if rule.about == "definition" else rights.definitions.filter(runs__pk=pk).exists()):
        raise Http404


def allows(rights: Rights, url: str, method: str = "GET") -> bool:
    if rights.may_edit:
        return True
    try:
        check(rights, _route(urlsplit(url).path), method)
    except (PermissionDenied, Http404):
        return False
    return True


@lru_cache(maxsize=2000)
def _route(path: str) -> ResolverMatch:
    return resolve(path)


def openable(rights: Rights) -> QuerySet[Definition]:
    """A batch group can be granted, but its page is for administrators."""
    kinds = [name for name, kind in KINDS.items() if rights.may_edit or f"{kind.section}:detail" in RULES]
    return rights.definitions.filter(kind__in=kinds)
