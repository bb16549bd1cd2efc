"""Calls a webhook."""

import hmac
import json
import ssl
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit, urlunsplit

from runs.notifications import network
from runs.notifications.network import DeliveryError, deadline, network_problem, revealed
from runs.notifications.webhook import Webhook


def post(webhook: Webhook, event: Mapping[str, object]) -> None:
    if not webhook.sealed_url:
        raise DeliveryError("The webhook has no address yet. Enter it under Notifications.")
    url, body = urlsplit(revealed(webhook.sealed_url, "address")), json.dumps(event).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "Splitdeck"}
    if webhook.sealed_secret:
        secret = revealed(webhook.sealed_secret, "signing secret").encode()
        headers["X-Splitdeck-Signature"] = f"sha256={hmac.digest(secret, body, 'sha256').hex()}"
    client = (
        HTTPSConnection(url.netloc, timeout=network.SILENCE_SECONDS, context=ssl.create_default_context())
        if url.scheme == "https"
        else HTTPConnection(url.netloc, timeout=network.SILENCE_SECONDS)
    )
    try:
        with closing(client), deadline(lambda: client.sock):
            client.request("POST", urlunsplit(("", "", url.path or "/", url.query, "")), body, headers)
            with client.getresponse() as response:
                status = response.status
    except OSError as error:
        raise network_problem(error) from None
    except HTTPException:
        raise DeliveryError("The server's answer was not HTTP.") from None
    if 300 <= status < 400:
        raise DeliveryError(f"The server answered {status}, a redirect, which is not followed. Use the final address.")
    if not 200 <= status < 300:
        raise DeliveryError(f"The server answered {status}.")
