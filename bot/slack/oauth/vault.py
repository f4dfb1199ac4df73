"""Encrypts tokens for the database."""

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from pydantic import BaseModel, ConfigDict, Field

from chat_capsule.bot.settings import Settings, setting_error
from chat_capsule.bot.slack.manifest import INSTALL_PATH
from chat_capsule.bot.store import installations
from chat_capsule.bot.store.database import Database
from chat_capsule.bot.store.installations import Installation
from chat_capsule.model.runtime.errors import UserError

# OpenSSL writes plain base64, which Fernet does not take.
_URL_SAFE = str.maketrans("+/", "-_")


class Tokens(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    access: str = Field(repr=False)
    # Both are None for an app without token rotation.
    refresh: str | None = Field(repr=False)
    expires_at: float | None


class Vault:
    """The first key encrypts, and any of them decrypts."""

    def __init__(self, settings: Settings) -> None:
        keys = settings.required("chat_capsule_token_key").split(",")
        try:
            self._cipher = MultiFernet([Fernet(key.strip().translate(_URL_SAFE)) for key in keys])
        except ValueError:
            raise setting_error("chat_capsule_token_key", "is not valid") from None
        self._has_old_keys = len(keys) > 1

    def seal(self, tokens: Tokens) -> bytes:
        return self._cipher.encrypt(tokens.model_dump_json().encode())

    def open(self, installation: Installation) -> Tokens:
        try:
            return Tokens.model_validate_json(
                self._cipher.decrypt(installation.sealed_tokens or b"")
            )
        except InvalidToken:
            raise UserError(
                f"CHAT_CAPSULE_TOKEN_KEY does not open the tokens of {installation.tenant}; "
                f"restore the old key, or add the app again at {INSTALL_PATH}."
            ) from None

    def move_to_first_key(self, database: Database) -> None:
        if not self._has_old_keys:
            return
        with database.write() as db:
            for each in installations.by_tenant(db).values():
                try:
                    installations.replace_tokens(db, each, self.seal(self.open(each)))
                except UserError:
                    # It is reported when the workspace first needs its token.
                    continue
