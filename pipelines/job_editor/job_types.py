"""The job types that the board offers. A module registers its type, made of sections that types can share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django import forms
from msgspec import structs

from pipelines.jobs.job import Job
from pipelines.spec import Pipeline


@dataclass(frozen=True, eq=False)
class Section:
    """Fields of the job editor that appear together. Each is named as its key in a definitions file."""

    position: int
    template: str  # gets `form`
    fields: Callable[[Pipeline], dict[str, forms.Field]]
    card_template: str = ""  # its line on a job card; gets `job` and `card`
    opening_values: Callable[[Any], dict[str, Any]] = structs.asdict
    when: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # the values that other fields must have
    halves: frozenset[str] = frozenset()  # the fields that share a line


@dataclass(frozen=True)
class JobType:
    name: str
    label: str
    icon: str
    sections: tuple[Section, ...]
    preview_template: str
    preview: Callable[[Job, Mapping[str, str]], dict[str, Any]]  # that template's context, from the variables
    prefix: str = ""  # of its fields' names, where other types have the same keys
    keys: Callable[[dict[str, Any]], dict[str, Any]] = dict  # the job's, from what its fields hold


JOB_TYPES: dict[str, JobType] = {}


def register(job_type: JobType) -> None:
    JOB_TYPES[job_type.name] = job_type


def all_sections() -> list[Section]:
    sections = dict.fromkeys(section for each in JOB_TYPES.values() for section in each.sections)
    return sorted(sections, key=lambda section: section.position)
