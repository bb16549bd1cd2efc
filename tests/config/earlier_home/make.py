"""Lets an earlier release fill a home, and saves its backup and its export beside the module that says what it does.

.venv/bin/python -m tests.config.earlier_home.make v0_2
"""

import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from config.home import Home
from tests.support.consoles import SPLITDECK, Console, wait_for

PASSWORD = "an earlier password"


def backup_of(release):
    return Path(release.__file__).with_suffix(".tar.gz")


def export_of(release):
    return Path(release.__file__).with_suffix(".yaml")


class EarlierConsole(Console):
    def wait_until_ready(self):
        wait_for(lambda: self.cli("status").returncode == 0)

    def shell(self, code):
        """Not through manage.py, which would import the present code."""
        subprocess.run(
            [sys.executable, "-P", "-m", "django", "shell", "-c", code],
            env=self.environment | {"DJANGO_SETTINGS_MODULE": "config.settings"},
            check=True,
        )


def make(release):
    with tempfile.TemporaryDirectory() as checkout:
        files = subprocess.run(["git", "archive", release.COMMIT], capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x", "-C", checkout], input=files, check=True)
        console = EarlierConsole(environment={"PYTHONPATH": checkout})
        try:
            console.start().shell(f"User.objects.create_superuser('earlier', password={PASSWORD!r})")
            release.fill(console)
            export_of(release).write_text(console.cli("export").stdout)
            console.stop()
            Home(console.home).save_version(release.VERSION)  # it has written that of the installed package
            backup_of(release).unlink(missing_ok=True)
            can_back_up = Path(checkout, "config/backups").exists()
            environment = console.environment if can_back_up else os.environ | {"SPLITDECK_HOME": str(console.home)}
            subprocess.run([SPLITDECK, "backup", backup_of(release)], env=environment, check=True)
            backup_of(release).chmod(0o644)
        finally:
            console.remove()


if __name__ == "__main__":
    make(import_module(f"{__package__}.{sys.argv[1]}"))
