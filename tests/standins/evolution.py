"""A loopback server that stands in for Evolution API v2, with one instance."""

import time
from base64 import b64encode
from collections import defaultdict

from atende_engine.channels.lengths import units
from tests.standins.gateway import Gateway, encoded
from tests.standins.providers import Raw

ANA = "553188880001@s.whatsapp.net"
BUSINESS = "551130000000@s.whatsapp.net"
UNLICENSED = Raw(503, {"error": "service not activated", "code": "LICENSE_REQUIRED"})


def refusal(status, *message):
    return Raw(status, {"status": status, "error": "Error", "response": {"message": list(message)}})


class EvolutionStandIn(Gateway):
    instance, access_token, secret = "loja", "the-instances-token", "the-headers-secret"

    def __init__(self):
        super().__init__()
        self.received = defaultdict(list)
        """By JID, what reached each person."""
        self.typing = []
        self.is_connected = True
        self.keeps_messages = True
        self._files = {}

    @property
    def connector(self):
        fields = {"instance": self.instance, "access_token": self.access_token, "secret": self.secret}
        return {"type": "evolution", "base_url": self.url, **fields}

    def texts(self, jid=ANA):
        return [message.get("text") or message.get("caption", "") for message in self.received[jid]]

    def says(self, message, jid=ANA, *, file=None, **key):
        """`message` is a text, or WhatsApp's own object. `file` is what its medium holds."""
        message = {"conversation": message} if isinstance(message, str) else message
        key = {"id": f"3A{next(self._ids)}", "fromMe": False, "remoteJid": jid} | key
        if file:
            self._files[key["id"]] = file
        data = {"key": key, "pushName": "Loja" if key["fromMe"] else "Ana", "messageTimestamp": int(time.time())}
        return self.emit("messages.upsert", data | {"message": message, "messageType": next(iter(message), "unknown")})

    def staff_says(self, message, jid=ANA, **key):
        return self.says(message, jid, fromMe=True, **key)

    def update(self, id, status, jid=ANA):
        return self.emit("messages.update", {"keyId": id, "remoteJid": jid, "fromMe": True, "status": status})

    def set_state(self, state):
        self.is_connected = state == "open"
        return self.emit("connection.update", {"instance": self.instance, "state": state})

    def emit(self, event, data, **envelope):
        about = {
            "instance": self.instance,
            "sender": BUSINESS,
            "server_url": f"{self.url}/never",
            "apikey": self.access_token,
        }
        return self.post({"x-atende-secret": self.secret}, encoded({"event": event, "data": data} | about | envelope))

    def route(self, request):
        path, _, instance = request.path.rpartition("/")
        if instance != self.instance:
            return refusal(404, f'The "{instance}" instance does not exist')
        if request.headers.get("apikey") != self.access_token:
            return refusal(401, "Unauthorized")
        body = request.json
        match path:
            case "/chat/getBase64FromMediaMessage":
                file = self._files.get(body["message"]["key"]["id"])
                if not file or not (self.keeps_messages or body["message"].get("message")):
                    return refusal(400, "Message not found")
                return Raw(201, {"base64": b64encode(file).decode()})
            case _ if not self.is_connected:
                return refusal(500, "Connection Closed")
            case "/chat/sendPresence" if {"number", "presence", "delay"} <= set(body):
                self.typing.append(body["number"])
                return Raw(201, {"presence": body["presence"]}, delay=body["delay"] / 1000)
            case "/message/sendText" | "/message/sendMedia" | "/message/sendWhatsAppAudio":
                return self._send(path.rpartition("/")[2], body)
            case "/message/sendButtons" | "/message/sendList":
                return Raw(201, {"key": {"id": "never-arrives"}})
        return refusal(400, "Bad Request")

    def _send(self, method, body):
        needed = {"sendText": ["text"], "sendMedia": ["mediatype", "media"], "sendWhatsAppAudio": ["audio"]}[method]
        if (
            not all(map(body.get, needed))
            or units(body.get("text", "")) > 4096
            or units(body.get("caption", "")) > 1024
        ):
            return refusal(400, "Bad Request")
        if not body["number"].endswith("@s.whatsapp.net"):
            return refusal(400, {"exists": False, "jid": body["number"], "number": body["number"]})
        key = {"id": f"3EB0{next(self._ids)}", "fromMe": True, "remoteJid": body["number"]}
        self.received[body["number"]].append(body | {"id": key["id"]})
        return Raw(201, {"key": key, "status": "PENDING"})
