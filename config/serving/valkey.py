"""The embedded Valkey server. It keeps nothing on disk: the coordinator enqueues lost jobs again."""

import pwd
from pathlib import Path

import redis

from config.home import LOOPBACK, Addresses
from config.serving.supervisor import Service, Supervisor


def start(addresses: Addresses, programs: Path, account: pwd.struct_passwd | None, supervisor: Supervisor) -> None:
    configuration = f"""
        bind {LOOPBACK}
        port {addresses.valkey_port}
        requirepass {addresses.passwords["valkey"]}
        save ""
    """
    service = Service("valkey", [programs / "valkey-server", "-"], {}, Path("/"), account, secret_input=configuration)
    (child,) = supervisor.start(service)
    child.wait_until(lambda: _answers(addresses.valkey_url))


def _answers(url: str) -> bool:
    try:
        with redis.Redis.from_url(url, socket_timeout=2) as client:
            return bool(client.ping())
    except redis.RedisError:
        return False
