"""What the administrator sets through `ATENDE_*` variables."""

from pathlib import Path
from typing import Literal

from pydantic import Field, HttpUrl, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

DATABASE_WRITERS = 8


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ATENDE_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Path = Path(".atende")
    database_url: SecretStr | None = None
    database_writers: int = Field(default=DATABASE_WRITERS, ge=1, le=100)
    admin_token: SecretStr | None = None
    secret_key: SecretStr | None = None
    public_url: HttpUrl | None = None
    allowed_private_hosts: str = ""
    smtp_url: SecretStr | None = None
    mail_from: str | None = None
    searxng_url: SecretStr | None = None
    model: str | None = None
    model_base_url: str | None = None
    model_effort: str | None = None
    model_timeout_seconds: float | None = Field(default=None, gt=0)
    speech_model: str | None = None
    speech_base_url: str | None = None
    lease_seconds: float = Field(default=25, ge=1)
    drain_seconds: float = Field(default=20, ge=0)
    end_user_calls_per_minute: int = Field(default=120, gt=0)
    customer_calls_per_minute: int | None = Field(default=None, gt=0)
    customer_calls_in_progress: int = Field(default=1000, gt=0)
    server_calls_in_progress: int | None = Field(default=None, gt=0)
    log_level: Literal["debug", "info"] = "info"
    metrics_port: int | None = Field(default=None, gt=0, lt=2**16)
