#!/usr/bin/env python
"""Splitdeck's commands, and Django's own."""

import os
import sys

from config.cli import COMMANDS, main

if __name__ == "__main__":
    if len(sys.argv) > 1 and sys.argv[1] in COMMANDS:
        sys.exit(main())

    from django.core.management import execute_from_command_line

    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    if sys.argv[1:] in ([], ["help"], ["--help"], ["-h"]):
        print(f"Splitdeck's commands: {', '.join(COMMANDS)}")
    execute_from_command_line()
