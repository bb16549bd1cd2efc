"""The editor of the job type File operation."""

from pipelines.job_editor.action_fields import Fields, choice, part, picked, register_action, switch, text
from pipelines.spec import Pipeline


def _files(_: Pipeline) -> Fields:
    hint = "A path in the inbox, which may hold * and ? and $NAME."
    return {
        "operation": choice("Operation", {"copy": "Copy", "move": "Move", "unzip": "Unzip"}),
        "files": picked("Files", "inbox:choices", "Choose a file, or type a pattern", "Choose the files.", hint),
        "to": text("To the folder", "archive/$STARTPERIOD", help_text="It is created if it is missing."),
    }


def _switches(_: Pipeline) -> Fields:
    return {
        "overwrite": switch("Overwrite files that are there"),
        "allow_no_files": switch("Succeed if no file matches"),
    }


register_action(
    "file_operation",
    "File operation",
    "files",
    part(_files),
    part(lambda _: {"new_name": text("Rename to", help_text="Only for a single file.")}, operation=("copy", "move")),
    part(_switches),
)
