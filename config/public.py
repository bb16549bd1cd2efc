"""The address at which users reach the console, and the proxies that stand in between."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from console.errors import RefusedError

_URL = re.compile(r"(https?)://([a-z0-9][a-z0-9.-]*|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?/?")
_USUAL_PORTS = {"http": "80", "https": "443"}


@dataclass(frozen=True)
class PublicAddress:
    url: str = ""  # spelled as a browser's Origin header spells it
    host: str = ""
    proxies: tuple[IPv4Network | IPv6Network, ...] = ()

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> "PublicAddress":
        try:
            proxies = tuple(map(ip_network, environment.get("SPLITDECK_TRUSTED_PROXIES", "").replace(",", " ").split()))
        except ValueError as error:
            raise RefusedError(f"SPLITDECK_TRUSTED_PROXIES must look like 127.0.0.1,10.0.0.0/8: {error}.") from None
        if not (url := environment.get("SPLITDECK_PUBLIC_URL", "").strip().lower()):
            return cls(proxies=proxies)
        if not (parts := _URL.fullmatch(url)):
            raise RefusedError("SPLITDECK_PUBLIC_URL must look like https://splitdeck.example.com, without a path.")
        scheme, host, port = parts.groups()
        if scheme == "https" and not proxies:
            raise RefusedError(
                "An https address needs a proxy that ends TLS. Set SPLITDECK_TRUSTED_PROXIES to its address."
            )
        return cls(f"{scheme}://{host}" + ("" if port in (None, _USUAL_PORTS[scheme]) else f":{port}"), host, proxies)

    @property
    def is_encrypted(self) -> bool:
        return self.url.startswith("https:")


def behind_proxy(respond: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    """Takes the client's address and scheme from a declared proxy's headers, and from nobody else's."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        meta, scheme = request.META, "http"
        if _is_proxy(_address(meta.get("REMOTE_ADDR", ""))):
            # Were a silent proxy taken for plain HTTP, the redirect to https would never end.
            scheme = meta.get("HTTP_X_FORWARDED_PROTO") or settings.PUBLIC_URL.partition(":")[0]
            # Each proxy appends whom it heard from. What stands before the first stranger is that stranger's claim.
            for hop in map(_address, reversed(meta.get("HTTP_X_FORWARDED_FOR", "").split(","))):
                if hop:
                    meta["REMOTE_ADDR"] = str(hop)
                if not _is_proxy(hop):
                    break
        meta["HTTP_X_FORWARDED_PROTO"] = scheme
        return respond(request)

    return middleware


def _is_proxy(address: IPv4Address | IPv6Address | None) -> bool:
    return address is not None and any(address in network for network in settings.TRUSTED_PROXIES)


def _address(text: str) -> IPv4Address | IPv6Address | None:
    with_port = re.fullmatch(r"\[(.+)\](?::\d+)?|([\d.]+):\d+", text.strip())  # as some load balancers write it
    try:
        address = ip_address(with_port[1] or with_port[2] if with_port else text.strip())
    except ValueError:
        return None
    return address.ipv4_mapped or address if isinstance(address, IPv6Address) else address
