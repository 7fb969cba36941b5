"""Signing a request as Standard Webhooks."""

from datetime import datetime

import standardwebhooks

from atende_engine.errors import Invalid


def signed_headers(secret: str, id: str, now: datetime, payload: str) -> dict[str, str]:
    """A `whsec_` secret holds its key in base64, as the standard has it. Any other is itself the key."""
    try:
        signer = standardwebhooks.Webhook(secret if secret.startswith("whsec_") else secret.encode())
    except (ValueError, standardwebhooks.webhooks.EmptyWebhookSecretError):
        raise Invalid("a signing secret that starts with whsec_ must go on in base64") from None
    return {
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(id, now, payload),
    }
