"""Hands a mail to the mail server."""

import smtplib
import socket
import ssl
from collections.abc import Sequence
from contextlib import closing, suppress
from email.message import EmailMessage

from runs.notifications import network
from runs.notifications.mail_server import MailServer
from runs.notifications.network import DeliveryError, deadline, network_problem, revealed

Refusals = dict[str, tuple[int, bytes]]  # by address: the server's code and its words


def send(server: MailServer, mail: EmailMessage, recipients: Sequence[str]) -> Refusals:
    """Everyone who is not among the refusals has been sent the mail."""
    if server.user and not server.sealed_password:
        raise DeliveryError("The mail server has no password yet. Enter it under Notifications.")
    try:
        with closing(_connect(server)) as client, deadline(lambda: client.sock):
            if server.encryption == "starttls":
                client.starttls(context=ssl.create_default_context())
            if server.user:
                client.login(server.user, revealed(server.sealed_password, "mail server's password"))
            refusals = client.sendmail(server.sender, recipients, mail.as_bytes())
            with suppress(OSError):  # the mail has been accepted, however the goodbye goes
                client.quit()
            return refusals
    except smtplib.SMTPRecipientsRefused as error:
        # A server that hangs up has not been asked about the later addresses.
        return dict.fromkeys(recipients, (421, b"It closed the connection")) | error.recipients
    except smtplib.SMTPAuthenticationError as error:  # its words might repeat what was sent
        raise DeliveryError(f"The mail server did not accept the user and password ({error.smtp_code}).") from None
    except smtplib.SMTPResponseException as error:
        raise DeliveryError(f"The mail server answered {_answer(error.smtp_code, error.smtp_error)}.") from None
    except smtplib.SMTPServerDisconnected as error:
        raise network_problem(error) from None
    except smtplib.SMTPException as error:
        raise DeliveryError(f"The mail server cannot be used like this: {error}") from None
    except OSError as error:
        raise network_problem(error) from None


def refusals_in_words(refusals: Refusals) -> str:
    return " ".join(f"The mail server refused {address}: {_answer(*answer)}." for address, answer in refusals.items())


def _connect(server: MailServer) -> smtplib.SMTP:
    place = server.host, server.used_port, socket.gethostname()
    if server.encryption == "tls":
        return smtplib.SMTP_SSL(*place, timeout=network.SILENCE_SECONDS, context=ssl.create_default_context())
    return smtplib.SMTP(*place, timeout=network.SILENCE_SECONDS)


def _answer(code: int, words: bytes | str) -> str:
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    return f"{code} {''.join(char if char.isprintable() else ' ' for char in text[:200]).rstrip('. ')}"
