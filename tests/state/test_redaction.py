import html
import json
import random
import shlex
import string
import time
from urllib.parse import quote, quote_plus

import pytest

from skillkeeper.config import Config
from skillkeeper.environments.repository_files import RepositoryFiles
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.redaction import redacted, secrets_in, values

KEY = "".join(random.Random(0).choices(string.ascii_letters + string.digits, k=48))
SPELLINGS = (
    str,
    repr,
    json.dumps,
    lambda text: json.dumps(json.dumps(text, ensure_ascii=False)),
    lambda text: quote(text, safe=""),
    quote_plus,
    html.escape,
    shlex.quote,
)


@pytest.fixture
def passed(monkeypatch, tmp_path):
    monkeypatch.setattr(values, "_passed", set())

    def pass_on(name, value):
        monkeypatch.setenv(name, value)
        (tmp_path / "skillkeeper.toml").write_text(f'[agent]\ncommand = ["a"]\nenv = ["{name}"]')
        Config.load(tmp_path)

    return pass_on


@pytest.mark.parametrize("name", ["PGPASSWORD", "DB_PASS", "MYSQL_PWD", "SSHPASS", "smtp_password"])
def test_a_short_password_is_hidden_however_it_is_spelt(monkeypatch, name):
    chance = random.Random(name)
    for _ in range(10):
        password = "Zq7" + "".join(chance.choices(string.punctuation + " é密", k=3)) + "x"
        monkeypatch.setenv(name, password)
        for spelt in SPELLINGS:
            hidden = redacted(f"login {spelt(password)} failed")
            assert ("Zq7" in hidden, redacted(hidden)) == (False, hidden), spelt(password)


@pytest.mark.parametrize(
    ("name", "value", "printed", "left"),
    [
        ("DB_PASS", "swordfish", "swordfish is wrong", "<DB_PASS> is wrong"),
        ("DB_PASS", "hunter2", "mysql -phunter2", "mysql -p<DB_PASS>"),
        ("DATABASE_URL", "postgres://me:p%40ss1@db/x", "p@ss1 is wrong", "<DATABASE_URL> is wrong"),
        ("LICENCE", "a8Xk2-Qp9z", "bad a8Xk2-Qp9z", "bad <LICENCE>"),
        ("HOOK", f"https://a.example/{KEY}", f"POST /{KEY}", "POST /<HOOK>"),
        ("MY_KEY", KEY, f"{KEY[:20]} [...] {KEY[-17:]}.", "<MY_KEY> [...] <MY_KEY>."),
    ],
)
def test_what_an_agent_was_given_is_hidden(passed, name, value, printed, left):
    passed(name, value)
    assert redacted(printed) == left


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KEYBOARD_LAYOUT_PATH", "/usr/share/X11/xkb"),
        ("TOKENIZER", "uptime-report"),
        ("TOKENIZER", "cl100k_base"),
        ("CACHE_KEY", "2027-01-02T14"),
        ("SORT_KEY", "candidate_digest"),
        ("MAX_TOKENS", "1000000"),
        ("PGPASSWORD", "postgres"),
        ("USE_PASSWORD", "false"),
        ("STAGE", "production"),
        ("AWS_REGION", "eu-west-1"),
        ("API_URL", "https://api.example/v1"),
        ("SECRET_NAME", "prod/db2x/login"),
    ],
)
def test_an_ordinary_value_stays_even_if_it_is_passed_on(passed, name, value):
    passed(name, value)
    assert (redacted(f"it is {value}."), secrets_in(value)) == (f"it is {value}.", set())


def test_a_password_that_is_the_projects_name_is_hidden_only_as_a_password(monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "parcels")
    assert redacted("skills/parcels: password=parcels") == "skills/parcels: password=<POSTGRES_PASSWORD>"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"for ghp_{KEY[:25]}", "for <secret>"),
        (f"x-api-key: {KEY}", "x-api-key: <secret>"),
        (f'{{"Authorization": "Bearer {KEY}"}}', '{"Authorization": "Bearer <secret>"}'),
        (f"?t=eyJ{KEY}.{KEY}.{KEY}&b", "?t=<secret>&b"),
        ("redis://:p@ss@db/0", "redis://db/0"),
        (f"https://{KEY}@host/a", "https://host/a"),
        ('{"url":"http://host:80","by":"a@b.example"}', None),
        ("ssh://git@host/a token = read_token_from_s3_bucket_config(path)", None),
    ],
)
def test_shapes(text, left):
    assert redacted(text) == (left or text)


def test_a_key_in_a_repositorys_file_is_kept_from_agents(repo):
    head = repo.commit({"deploy.sh": f"login ghp_{KEY} # é\n", "notes.md": "https://a:b@host"})
    files = RepositoryFiles(CommitSnapshot(Repository(repo.path), head), Config())
    seen = [(files.folder(markdown=True) / name).read_text() for name in ("deploy.sh", "notes.md")]
    assert seen == ["login <secret> # é\n", "https://a:b@host"]


def test_time_is_linear(monkeypatch):
    monkeypatch.setenv("DB_PASS", "\\a b")
    pieces = [
        "\\",
        "key=",
        "key=a1",
        "://a:",
        "1",
        "M",
        "M-",
        "sk-",
        "eyJ-",
        "SG.",
        "xoxb-",
        "bearer ",
        "%3DeyJ",
    ]
    started = time.process_time()
    for piece in pieces:
        redacted(piece * (50_000 // len(piece)))
    assert time.process_time() - started < 3
