"""The job editor. Each module named here registers a job type, and the editor offers them in this order."""

from importlib import import_module

for _name in (
    "integration",
    "smart_split",
    "clear",
    "sql",
    "check",
    "set_variable",
    "file_operation",
    "export",
    "run",
    "request_status",
):
    import_module(f"{__name__}.{_name}")
