from argparse import ArgumentParser, Namespace

from django.conf import settings

from config.home import LOOPBACK
from config.serving.apart import join


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--adopt-key", action="store_true", help="make this secret key the console's from now on")
    parser.add_argument("--adopt-inbox", action="store_true", help="make this inbox the console's from now on")


def run(options: Namespace) -> int:
    setup_path = join("migrate", options.adopt_key, options.adopt_inbox)
    print("The console's database is ready.")
    if setup_path:
        url = settings.PUBLIC_URL or f"http://{LOOPBACK}:8000"
        print(f"Once `splitdeck web` runs, create the administrator with this one-time link:\n{url}{setup_path}")
    return 0
