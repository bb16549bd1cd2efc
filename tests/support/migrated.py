"""A migrated data folder that consoles copy, since initdb and the migrations are half the cost of a first start."""

import fcntl
import os
import subprocess
import sys
from dataclasses import replace

from config.home import Home
from config.serving.embedded import settle_addresses, start_postgres
from config.serving.supervisor import supervising
from tests.support.consoles import MANAGE


def migrated_home(folder):
    """The first process of a run that asks makes it."""
    home, done = Home(folder / "migrated"), folder / "migrated.done"
    with (folder / "migrated.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            home.create()
            with supervising(home) as supervisor:
                start_postgres(home, settle_addresses(home), supervisor)
                environment = os.environ | {"SPLITDECK_HOME": str(home.folder)}
                command = [sys.executable, "-m", "django", "migrate", "--skip-checks", "--settings=config.settings"]
                subprocess.run(command, env=environment, cwd=MANAGE.parent, check=True)
            done.touch()
    return home


def copy_database(migrated, folder):
    """The secret key, the ports and all else that a first start sets up remain the new home's own."""
    home = Home(folder)
    home.create()
    home.save_addresses(replace(settle_addresses(home), passwords=migrated.addresses().passwords))
    subprocess.run(["cp", "-a", migrated.postgres, home.postgres], check=True)  # shutil would not keep the owner
