"""What stands for a request key or an input id whose data is gone. Either may hold a phone, so it is a keyed hash."""

from dataclasses import dataclass

from atende_engine.tenancy.secrets import Vault


@dataclass(frozen=True)
class Tombstones:
    vault: Vault

    def key(self, customer_id: str, request_key: str) -> str:
        return self.vault.sign(f"key {customer_id} {request_key}")

    def input(self, customer_id: str, channel_id: str, conversation_key: str, input_id: str) -> str:
        return self.vault.sign(f"input {customer_id} {channel_id} {len(conversation_key)} {conversation_key}{input_id}")
