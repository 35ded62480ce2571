"""Carries replies and rollouts from runner to runner, in one encrypted file.

    paid.py pack|unpack FILE

Anyone who can open a pull request can read the default branch's Actions caches, but gets no secrets. So the
file is encrypted and authenticated with a key that comes from one.
"""

import hashlib
import io
import os
import re
import sys
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from skillkeeper.cache import Cache, write_atomically
from skillkeeper.cache.entries import EXPIRING
from skillkeeper.cache.limit import ENTRY_NAME

MAX_BYTES = 1 << 30
MIN_SECRET_LENGTH = 20  # shorter ones are placeholders such as `none`, or can be guessed
SALT_BYTES, NONCE_BYTES = 16, 12
MODEL_KEY = re.compile(r"\w+_API_KEY|ANTHROPIC_AUTH_TOKEN|CLAUDE_CODE_OAUTH_TOKEN|AWS_BEARER_TOKEN_BEDROCK")
MEMBER = re.compile(rf"({'|'.join(EXPIRING)})/({ENTRY_NAME})\.(\d+)")


def main(action: str, file: Path) -> None:
    if action == "unpack":
        if file.is_file():
            unpack(file)
            file.unlink()
    elif pack(file):
        with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
            print("packed=true", file=outputs)


def pack(file: Path) -> bool:
    if not (archive := _archive()):
        return False
    if not (secret := _secret()):
        print(
            "::warning title=Skillkeeper::Replies and rollouts were not kept for the next run: no secret "
            f"can encrypt them. Set cache-secret to one of {MIN_SECRET_LENGTH} characters or more."
        )
        return False
    salt, nonce = os.urandom(SALT_BYTES), os.urandom(NONCE_BYTES)
    sealed = _cipher(secret, salt).encrypt(nonce, archive, _label(os.environ["SCOPE"]))
    write_atomically(file, salt + nonce + sealed)
    return True


def unpack(file: Path) -> None:
    """What is here already stays, so that a job goes on with the replies that it began with."""
    if not (archive := _decrypted(file.read_bytes())):
        print("The saved replies and rollouts were left out: they are damaged, or the secret has changed.")
        return
    with zipfile.ZipFile(io.BytesIO(archive)) as members:
        for found in filter(None, map(MEMBER.fullmatch, members.namelist())):
            name, part, key, made = found[0], *found.groups()
            if not Cache(part).get(key):
                Cache(part).put(key, members.read(name), datetime.fromtimestamp(int(made), UTC))


def _archive() -> bytes:
    """Empty if there is nothing to keep."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as members:
        for part in sorted(EXPIRING, reverse=True):  # rollouts first, as each stands for many replies
            for key, value, made in Cache(part).entries():
                if buffer.tell() < MAX_BYTES:
                    members.writestr(f"{part}/{key}.{made.timestamp():.0f}", value)
    return buffer.getvalue() if members.filelist else b""


def _decrypted(content: bytes) -> bytes:
    """A pull request's run may build on the base's results. No other run takes a pull request's."""
    salt, nonce = content[:SALT_BYTES], content[SALT_BYTES : SALT_BYTES + NONCE_BYTES]
    if secret := _secret():
        cipher = _cipher(secret, salt)
        for scope in {"base", os.environ["SCOPE"]}:
            with suppress(InvalidTag, ValueError):
                return cipher.decrypt(nonce, content[SALT_BYTES + NONCE_BYTES :], _label(scope))
    return b""


def _secret() -> str:
    keys = {value.strip() for name, value in os.environ.items() if MODEL_KEY.fullmatch(name)}
    given = os.environ.get("CACHE_SECRET", "").strip()
    return "\n".join(sorted(each for each in ([given] if given else keys) if len(each) >= MIN_SECRET_LENGTH))


def _cipher(secret: str, salt: bytes) -> AESGCM:
    return AESGCM(hashlib.scrypt(os.fsencode(secret), salt=salt, n=1 << 14, r=8, p=1, dklen=32))


def _label(scope: str) -> bytes:
    return f"{os.environ['GITHUB_REPOSITORY']} {scope}".encode()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
