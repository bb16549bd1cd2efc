"""The embedded Valkey server. It keeps nothing on disk: the coordinator enqueues lost jobs again."""

import pwd
from pathlib import Path

import redis

from config.home import LOOPBACK, Addresses
from config.serving.supervisor import Service, Supervisor
from console.errors import RefusedError


def start(addresses: Addresses, programs: Path, account: pwd.struct_passwd | None, supervisor: Supervisor) -> None:
    configuration = f"""
        bind {LOOPBACK}
        port {addresses.valkey_port}
        requirepass {addresses.passwords["valkey"]}
        save ""
    """
    service = Service("valkey", [programs / "valkey-server", "-"], {}, Path("/"), account, secret_input=configuration)
    (child,) = supervisor.start(service)
    child.wait_until(lambda: not _ping(addresses.valkey_url))


def check_external(url: str) -> None:
    try:
        error = _ping(url)
    except (ValueError, TypeError):  # their text may quote the password
        raise RefusedError(
            "REDIS_URL must look like redis://:password@host:6379/0, "
            "with any of @ / ? % in the password percent-encoded."
        ) from None
    if error:
        raise RefusedError(f"The server in REDIS_URL does not answer: {error}")


def _ping(url: str) -> redis.RedisError | None:
    try:
        with redis.Redis.from_url(url, socket_timeout=5, socket_connect_timeout=5) as client:
            client.ping()
    except redis.RedisError as error:
        return error
    return None
